#include "agent/relay/relay.h"

#include <asio/post.hpp>
#include <format>
#include <utility>

#include "agent/agent_id.h"
#include "agent/log.h"
#include "agent/relay/upstreams.h"
#include "common/clock.h"

namespace precog {
namespace {

// A subscriber gives up on its snapshot after 3 s.
constexpr std::chrono::milliseconds longest_start{1500};

std::unique_ptr<Dialer> make_dialer(const RelayOptions& options) {
  try {
    return std::make_unique<Dialer>(options.upstreams, options.tls, options.insecure);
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

void log_reach(const ReachabilityTracker::Tally& tally) {
  if (tally.missed == 0)
    return log::info(std::format("shards in the relay's reach: {}", tally.reached));
  log::warn(std::format(
      "shards out of the relay's reach: {} of {}, such as {}; if their hosts die, they will be "
      "blind and not cut",
      tally.missed, tally.missed + tally.reached, tally.example));
}

}  // namespace

Relay::Relay(asio::io_context& loop, VerdictSink& sink, std::function<void()> on_ready)
    : loop_{loop}, sink_{sink}, on_ready_{std::move(on_ready)}, merger_{agent_id()}, timer_{loop} {}

Relay::~Relay() = default;

void Relay::configure(const RelayOptions& options, bool shadow) {
  if (options != options_ && upstreams_) {
    upstreams_->replace(make_dialer(options));
  } else if (options != options_ && !options.upstreams.empty()) {
    upstreams_ = std::make_unique<Upstreams>(
        make_dialer(options), [this] { asio::post(loop_, lifetime_.guard([this] { run(); })); });
  }
  options_ = options;
  merger_.set_shadow(shadow);
  if (on_ready_) ready_at_ = clock_now() + (upstreams_ ? longest_start : 0ms);
  tell(clock_now());
}

void Relay::publish(const Verdict& verdict) { hear_own({.verdicts = {verdict}}); }
void Relay::withdraw(const std::string& shard) { hear_own({.unknown_shards = {shard}}); }

void Relay::observe(const std::string& shard, Instant now, const models::Sample& sample) {
  sink_.observe(shard, now, sample);
}

void Relay::hear_own(Update update) {
  const Instant now = clock_now();
  merger_.hear("", true, std::move(update), now);
  tell(now);
}

void Relay::run() {
  // Taken first, so that a pause after it can make nothing look older than it is.
  const Instant now = clock_now();
  if (upstreams_) read_mail();
  if (now >= merger_.inquests().next_tick()) probe(now);
  tell(clock_now());
  if (clock_now() < ready_at_) return;
  ready_at_ = Instant::max();
  std::exchange(on_ready_, {})();
}

void Relay::read_mail() {
  using Kind = Upstreams::Report::Kind;
  auto mail = upstreams_->take_mail();
  for (auto& [kind, upstream, at, nearby, update] : mail.reports) {
    if (kind == Kind::update) {
      const auto left_out = merger_.hear(upstream, nearby, std::move(update), at);
      if (left_out.empty() || !warned_.insert(upstream).second) continue;
      log::warn(
          std::format("upstream {}: {} is not relayed, because here it means another server; "
                      "give that agent the address that clients use",
                      upstream, left_out.front()));
    } else if (kind == Kind::removed) {
      merger_.remove(upstream);
    } else if (kind == Kind::settled) {
      if (on_ready_) ready_at_ = at;
    } else {
      merger_.lose(upstream, {.at = at, .ended = kind == Kind::ended});
    }
    if (kind == Kind::ended || kind == Kind::removed) warned_.erase(upstream);
  }
  // A stream that has spoken again must not be the witness against its own shards.
  tell(clock_now());
  merger_.inquests().witness(true, mail.heard_nearby);
  merger_.inquests().witness(false, mail.heard_remote);
}

void Relay::probe(Instant now) {
  LostShardDetector& inquests = merger_.inquests();
  for (const ProbeOrder& order : inquests.tick(prober_.collect(), now)) prober_.send(order);
  prober_.keep([&](const std::string& shard) { return inquests.is_probing(shard); });
  if (const auto tally = inquests.reach.take_tally()) log_reach(*tally);
}

void Relay::tell(Instant now) {
  const auto news = merger_.take_news(now);
  for (const Verdict& verdict : news.verdicts) sink_.publish(verdict);
  for (const auto& shard : news.withdrawn) sink_.withdraw(shard);

  const Instant next = std::min({merger_.next_due(), merger_.inquests().next_tick(), ready_at_});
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
