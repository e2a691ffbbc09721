#include "redis/topology_watcher.h"

#include <algorithm>
#include <atomic>
#include <format>
#include <random>
#include <set>
#include <thread>

#include "common/clock.h"
#include "net/wakeup.h"
#include "redis/topology_client.h"

namespace precog {
namespace {

// Patience doubles while nobody answers, for a Cluster that is merely far away. After an
// answer it is a multiple of the time that took, which leaves room for a handshake.
constexpr Duration least_patience = 300ms;
constexpr Duration most_patience = 5s;
constexpr int patience_per_answer = 5;
constexpr Duration shortest_gap = 50ms;
constexpr Duration shortest_gap_for_news = 10ms;
constexpr Duration longest_gap = 1s;
constexpr Duration gap_after_nonsense = 5s;  // A reply past the limits is costly to read.
constexpr std::size_t most_peers_asked = 6;  // In one round, besides the seeds.
// Epochs do fall, when a Cluster is rebuilt or loses a node; so many witnesses are believed.
constexpr std::size_t witnesses_of_older_view = 3;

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
  Impl(TopologySource source, Listener on_change, ErrorListener on_error)
      : source_{std::move(source)},
        on_change_{std::move(on_change)},
        on_error_{std::move(on_error)},
        thread_{[this] { run(); }} {}

  ~Impl() {
    stopping_ = true;
    stop_.raise();
    wake_.raise();
    thread_.join();
  }

  void refresh_soon() {
    if (!wanted_.exchange(true)) wake_.raise();
  }

 private:
  void run() {
    while (!stopping_) {
      wanted_ = false;
      const bool learnt = learn();
      if (!learnt) patience_ = std::min(2 * patience_, most_patience);
      gap_ = std::min(2 * gap_, longest_gap);
      const auto now = clock_now();
      const bool met_nonsense = std::exchange(met_nonsense_, false) && !learnt;
      const auto earliest = now + jittered(met_nonsense ? gap_after_nonsense : gap_);
      rest(earliest, learnt ? now + jittered(source_.period) : earliest);
    }
  }

  // Until `latest`; or `earliest`, if a refresh is wanted; or a Sentinel's news.
  void rest(Instant earliest, Instant latest) {
    const auto began = clock_now();
    for (;;) {
      wake_.clear();
      const auto until = wanted_ ? std::min(earliest, latest) : latest;
      if (stopping_ || clock_now() >= until) break;
      try {
        if (!informant_ || !informant_->sends_news()) {
          await_readable(wake_.fd(), until);
        } else if (informant_->await_news(until, wake_.fd())) {
          await_readable(stop_.fd(), began + shortest_gap_for_news);
          // One question covers a burst.
          for (int i = 0; i < 1000 && informant_->await_news({}, wake_.fd());) ++i;
          return;
        }
      } catch (const ConnectionError&) {
        informant_.reset();
        wanted_ = true;
      }
    }
    if (wanted_) return;
    gap_ = shortest_gap;
    // Calm: the time to leave a stand-in, or to spread the load.
    const bool moves_on = source_.spread && source_.kind == TopologySource::Kind::cluster;
    if (informant_ && (moves_on || !is_seed(informant_->settings()))) informant_.reset();
  }

  bool learn() {
    std::string error;
    std::optional<TopologyClient::View> older;
    std::set<std::string> witnesses;
    for (const ConnectionSettings& candidate : candidates()) {
      try {
        if (!informant_) informant_.emplace(source_, candidate, patience_, stop_.fd());
        const auto asked_at = clock_now();
        auto view = informant_->ask();
        patience_ = std::clamp(patience_per_answer * (clock_now() - asked_at), least_patience,
                               most_patience);
        witnesses.insert(candidate.address.endpoint.name());
        if (!is_older(view.topology, known_) || witnesses.size() == witnesses_of_older_view) {
          adopt(std::move(view), candidate);
          return true;
        }
        older = std::move(view);
      } catch (const std::runtime_error& failure) {
        const auto* broken = dynamic_cast<const ConnectionError*>(&failure);
        met_nonsense_ |= broken != nullptr && broken->kind() == ConnectionError::Kind::protocol;
        if (error.empty() || is_seed(candidate)) {
          error = std::format("cannot learn the topology from {}: {}",
                              candidate.address.endpoint.name(), failure.what());
        }
      }
      informant_.reset();
      if (stopping_) return false;
    }
    if (older && error.empty()) {
      adopt(*std::move(older), login_);
      return true;
    }
    if (error != std::exchange(error_, error)) on_error_(error);
    return false;
  }

  // The present informant comes first, and again later, in case only its connection has failed.
  std::vector<ConnectionSettings> candidates() {
    std::ranges::shuffle(peers_, random_);
    std::partition(peers_.begin(), peers_.end(), [](const Member& peer) { return !peer.failed; });
    std::vector<ConnectionSettings> all;
    for (std::size_t i = 0; i < std::min(peers_.size(), most_peers_asked); ++i) {
      all.emplace_back(login_).address.endpoint = peers_[i].endpoint;
    }
    const bool seeds_last = source_.spread && source_.kind == TopologySource::Kind::cluster;
    all.insert(seeds_last ? all.end() : all.begin(), source_.seeds.begin(), source_.seeds.end());
    if (informant_) {
      const ConnectionSettings& present = informant_->settings();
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

  Duration jittered(Duration mean) {
    return mean / 2 +
           Duration{std::uniform_int_distribution<Duration::rep>{0, mean.count()}(random_)};
  }

  const TopologySource source_;
  const Listener on_change_;
  const ErrorListener on_error_;
  Wakeup stop_;
  Wakeup wake_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> wanted_ = false;

  // The thread's own.
  std::optional<TopologyClient> informant_;
  ConnectionSettings login_;
  std::vector<Member> peers_;
  Topology known_;
  std::string error_;
  bool met_nonsense_ = false;  // In this round.
  Duration patience_ = least_patience;
  Duration gap_ = shortest_gap;
  std::minstd_rand random_{std::random_device{}()};
  std::thread thread_;
};

TopologyWatcher::TopologyWatcher(TopologySource source, Listener on_change,
                                 ErrorListener on_error) {
  if (source.seeds.empty()) throw std::invalid_argument{"discovery needs an address to start from"};
  impl_ = std::make_unique<Impl>(std::move(source), std::move(on_change), std::move(on_error));
}

TopologyWatcher::~TopologyWatcher() = default;

void TopologyWatcher::refresh_soon() { impl_->refresh_soon(); }

}  // namespace precog
