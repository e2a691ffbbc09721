#include "redis/topology_watcher.h"

#include <algorithm>
#include <atomic>
#include <format>
#include <random>
#include <set>
#include <thread>

#include "common/clock.h"
#include "common/random.h"
#include "net/wakeup.h"
#include "redis/topology_client.h"

namespace precog {
namespace {

// The timeout doubles while no server answers, in case the Cluster is merely far away. After an
// answer it is a multiple of that round trip, which leaves room for a handshake.
constexpr Duration shortest_timeout = 300ms;
constexpr Duration longest_timeout = 5s;
constexpr int timeout_per_round_trip = 5;
constexpr Duration shortest_gap = 50ms;
constexpr Duration shortest_gap_after_event = 10ms;
constexpr Duration longest_gap = 1s;
constexpr Duration gap_after_protocol_error = 5s;  // A reply past the limits is costly to read.
constexpr std::size_t most_peers_asked = 6;        // In one round, besides the seeds.
// Epochs can fall, when a Cluster is rebuilt or loses a node. An older view is therefore accepted
// once this many servers have given one.
constexpr std::size_t sources_for_older_view = 3;

bool is_older(const Topology& view, const Topology& known) {
  if (known.groups.empty()) return false;
  const auto latest = [](const Topology& topology) {
    return std::ranges::max_element(topology.groups, {}, &Group::epoch)->epoch;
  };
  return latest(view) < latest(known) ||
         std::ranges::any_of(
             view.groups,
             [&](const Group& group) {
               const auto same =
                   std::ranges::lower_bound(known.groups, group.name, {}, &Group::name);
               return same != known.groups.end() && same->name == group.name &&
                      group.epoch < same->epoch;
             });
}

}  // namespace

class TopologyWatcher::Impl {
 public:
  Impl(TopologySource source, Listener on_change, ErrorListener on_error,
       RefreshListener on_refresh)
      : source_{std::move(source)},
        on_change_{std::move(on_change)},
        on_error_{std::move(on_error)},
        on_refresh_{std::move(on_refresh)},
        thread_{[this](const std::stop_token& stop) { run(stop); }} {}

  void refresh_soon() {
    if (!refresh_requested_.exchange(true)) wake_.raise();
  }

 private:
  void run(const std::stop_token& stop) {
    const std::stop_callback interrupt{stop, [this] {
                                         stop_.raise();
                                         wake_.raise();
                                       }};
    while (!stop.stop_requested()) {
      refresh_requested_ = false;
      const bool refreshed = refresh(stop);
      if (refreshed && on_refresh_) on_refresh_();
      if (!refreshed) timeout_ = std::min(2 * timeout_, longest_timeout);
      gap_ = std::min(2 * gap_, longest_gap);
      const auto now = clock_now();
      const bool had_protocol_error = std::exchange(had_protocol_error_, false) && !refreshed;
      const auto earliest = now + jittered(had_protocol_error ? gap_after_protocol_error : gap_);
      wait(earliest, refreshed ? now + jittered(source_.period) : earliest, stop);
    }
  }

  // Waits until `latest`, or until `earliest` if a refresh is requested, or for a Sentinel's event.
  void wait(Instant earliest, Instant latest, const std::stop_token& stop) {
    const auto began = clock_now();
    for (;;) {
      wake_.clear();
      const auto until = refresh_requested_ ? std::min(earliest, latest) : latest;
      if (stop.stop_requested() || clock_now() >= until) break;
      try {
        if (!client_ || !client_->is_subscribed()) {
          await_readable(wake_.fd(), until);
        } else if (client_->await_event(until, wake_.fd())) {
          await_readable(stop_.fd(), began + shortest_gap_after_event);
          // One refresh covers a burst of events.
          for (int i = 0; i < 1000 && client_->await_event({}, wake_.fd());) ++i;
          return;
        }
      } catch (const ConnectionError&) {
        client_.reset();
        refresh_requested_ = true;
      }
    }
    if (refresh_requested_) return;
    gap_ = shortest_gap;
    // Nothing is changing, so this is the time to return to a seed, or to spread the load.
    const bool rotates = source_.spread && source_.kind == TopologySource::Kind::cluster;
    if (client_ && (rotates || !is_seed(client_->settings()))) client_.reset();
  }

  bool refresh(const std::stop_token& stop) {
    std::string error;
    std::optional<TopologyClient::View> older;
    std::set<std::string> sources;
    for (const ConnectionSettings& candidate : candidates()) {
      try {
        if (!client_) client_.emplace(source_, candidate, timeout_, stop_.fd());
        const auto asked_at = clock_now();
        auto view = client_->fetch();
        timeout_ = std::clamp(timeout_per_round_trip * (clock_now() - asked_at), shortest_timeout,
                              longest_timeout);
        sources.insert(candidate.address.endpoint.name());
        if (!is_older(view.topology, known_) || sources.size() == sources_for_older_view) {
          adopt(std::move(view), candidate);
          return true;
        }
        older = std::move(view);
      } catch (const std::runtime_error& failure) {
        const auto* broken = dynamic_cast<const ConnectionError*>(&failure);
        had_protocol_error_ |=
            broken != nullptr && broken->kind() == ConnectionError::Kind::protocol;
        if (error.empty() || is_seed(candidate)) {
          error = std::format("cannot learn the topology from {}: {}",
                              candidate.address.endpoint.name(), failure.what());
        }
      }
      client_.reset();
      if (stop.stop_requested()) return false;
    }
    if (older && error.empty()) {
      adopt(*std::move(older), login_);
      return true;
    }
    if (error != std::exchange(error_, error)) on_error_(error);
    return false;
  }

  // The server in use comes first, and again later, in case only its connection has failed.
  std::vector<ConnectionSettings> candidates() {
    random_.shuffle(peers_);
    std::partition(peers_.begin(), peers_.end(), [](const Member& peer) { return !peer.failed; });
    std::vector<ConnectionSettings> all;
    for (std::size_t i = 0; i < std::min(peers_.size(), most_peers_asked); ++i) {
      all.emplace_back(login_).address.endpoint = peers_[i].endpoint;
    }
    const bool seeds_last = source_.spread && source_.kind == TopologySource::Kind::cluster;
    all.insert(seeds_last ? all.end() : all.begin(), source_.seeds.begin(), source_.seeds.end());
    if (client_) {
      const ConnectionSettings& present = client_->settings();
      std::erase_if(all, [&](const ConnectionSettings& other) {
        return other.address.endpoint == present.address.endpoint;
      });
      all.insert(all.begin(), present);
      all.push_back(present);
    }
    return all;
  }

  void adopt(TopologyClient::View view, const ConnectionSettings& login) {
    login_ = login;
    peers_ = std::move(view.peers);
    const bool recovered = !std::exchange(error_, {}).empty();
    if (view.topology == known_ && !recovered) return;
    if (view.topology.asked == known_.asked) gap_ = shortest_gap;
    known_ = std::move(view.topology);
    on_change_(known_);
  }

  bool is_seed(const ConnectionSettings& settings) const {
    return std::ranges::any_of(source_.seeds, [&](const ConnectionSettings& seed) {
      return seed.address.endpoint == settings.address.endpoint;
    });
  }

  Duration jittered(Duration mean) { return random_.between(mean / 2, mean * 3 / 2); }

  const TopologySource source_;
  const Listener on_change_;
  const ErrorListener on_error_;
  const RefreshListener on_refresh_;
  Wakeup stop_;
  Wakeup wake_;

  std::atomic<bool> refresh_requested_ = false;

  // Only the thread uses these.
  std::optional<TopologyClient> client_;
  ConnectionSettings login_;
  std::vector<Member> peers_;
  Topology known_;
  std::string error_;
  bool had_protocol_error_ = false;  // In this round.
  Duration timeout_ = shortest_timeout;
  Duration gap_ = shortest_gap;
  Random random_{std::random_device{}()};
  std::jthread thread_;  // Last, because it uses the rest.
};

TopologyWatcher::TopologyWatcher(TopologySource source, Listener on_change, ErrorListener on_error,
                                 RefreshListener on_refresh) {
  if (source.seeds.empty()) throw std::invalid_argument{"discovery needs an address to start from"};
  impl_ = std::make_unique<Impl>(std::move(source), std::move(on_change), std::move(on_error),
                                 std::move(on_refresh));
}

TopologyWatcher::~TopologyWatcher() = default;

void TopologyWatcher::refresh_soon() { impl_->refresh_soon(); }

}  // namespace precog
