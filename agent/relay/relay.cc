#include "agent/relay/relay.h"

#include <asio/post.hpp>
#include <format>
#include <utility>

#include "agent/agent_id.h"
#include "agent/log.h"
#include "agent/relay/upstream_thread.h"
#include "common/clock.h"

namespace precog {
namespace {

Dialer make_dialer(const RelayOptions& options) {
  try {
    return Dialer{options.upstreams, options.tls, options.insecure};
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument{std::format("--upstream: {}", error.what())};
  }
}

}  // namespace

void check(const RelayOptions& options) {
  if (!options.upstreams.empty()) make_dialer(options);
}

namespace agent {
namespace {

void log_reachability(const ReachabilityTracker::Summary& summary) {
  if (summary.unreached == 0)
    return log::info(std::format("shards in the relay's reach: {}", summary.reached));
  log::warn(std::format(
      "shards out of the relay's reach: {} of {}, such as {}; if their hosts die, they will be "
      "blind and not cut",
      summary.unreached, summary.unreached + summary.reached, summary.example));
}

}  // namespace

Relay::Relay(asio::io_context& loop, VerdictSink& sink, std::function<void()> on_ready)
    : loop_{loop}, sink_{sink}, on_ready_{std::move(on_ready)}, merger_{agent_id()}, timer_{loop} {}

Relay::~Relay() = default;

void Relay::configure(const RelayOptions& options, bool shadow) {
  if (options != options_ && upstreams_) {
    upstreams_->reload(make_dialer(options));
  } else if (options != options_ && !options.upstreams.empty()) {
    upstreams_ = std::make_unique<UpstreamThread>(
        make_dialer(options), [this] { asio::post(loop_, lifetime_.guard([this] { run(); })); });
  }
  options_ = options;
  merger_.set_shadow(shadow);
  if (on_ready_) ready_at_ = clock_now() + (upstreams_ ? longest_relay_start : 0us);
  publish_changes(clock_now());
}

void Relay::publish(const Verdict& verdict) { apply_own({.verdicts = {verdict}}); }
void Relay::withdraw(const std::string& shard) { apply_own({.unknown_shards = {shard}}); }

void Relay::observe(const std::string& shard, Instant now, const models::Sample& sample) {
  sink_.observe(shard, now, sample);
}

void Relay::apply_own(Update update) {
  const Instant now = clock_now();
  merger_.apply_own(std::move(update), now);
  publish_changes(now);
}

void Relay::run() {
  // Read before the events, so that a pause in between cannot make a contact look older than it is.
  const Instant now = clock_now();
  if (upstreams_) apply_upstream_events();
  if (now >= merger_.detector().next_tick()) probe(now);
  publish_changes(clock_now());
  if (clock_now() < ready_at_) return;
  ready_at_ = Instant::max();
  std::exchange(on_ready_, {})();
}

void Relay::apply_upstream_events() {
  using Kind = UpstreamEvent::Kind;
  auto batch = upstreams_->take_batch();
  for (UpstreamEvent& event : batch.events) {
    const std::string& upstream = event.upstream;
    if (event.kind == Kind::all_tried && on_ready_) ready_at_ = event.at;
    if (event.kind == Kind::ended || event.kind == Kind::removed) warned_.erase(upstream);
    const auto left_out = merger_.apply(event);
    if (left_out.empty() || !warned_.insert(upstream).second) continue;
    log::warn(
        std::format("upstream {}: {} is not relayed, because here it means another server; "
                    "give that agent the address that clients use",
                    upstream, left_out.front()));
  }
  // Apply the updates first. Otherwise a recovered upstream's heartbeat would prove that the
  // network works, and its own shards would be declared dead.
  publish_changes(clock_now());
  merger_.detector().record_contact(true, batch.nearby_contact);
  merger_.detector().record_contact(false, batch.remote_contact);
}

void Relay::probe(Instant now) {
  LostShardDetector& detector = merger_.detector();
  for (const ProbeRequest& request : detector.tick(prober_.collect(), now)) prober_.send(request);
  prober_.keep_only([&](const std::string& shard) { return detector.is_probing(shard); });
  if (const auto summary = detector.reachability.take_summary()) log_reachability(*summary);
}

void Relay::publish_changes(Instant now) {
  const auto changes = merger_.take_changes(now);
  for (const Verdict& verdict : changes.verdicts) sink_.publish(verdict);
  for (const auto& shard : changes.withdrawn) sink_.withdraw(shard);

  const Instant next = std::min({merger_.next_due(), merger_.detector().next_tick(), ready_at_});
  if (next >= armed_for_) return;
  timer_.expires_at(armed_for_ = next);
  timer_.async_wait(lifetime_.guard([this](asio::error_code error) {
    if (error) return;
    armed_for_ = Instant::max();
    run();
  }));
}

}  // namespace agent
}  // namespace precog
