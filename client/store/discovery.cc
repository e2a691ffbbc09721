#include "client/store/discovery.h"

#include "client/store/fleet.h"
#include "common/clock.h"

namespace precog::client {
namespace {

constexpr Duration claim_timeout = 500ms;
constexpr Duration claim_retry = 100ms;

}  // namespace

// A Cluster node needs no asking: unless it serves the slot, it refuses a write with MOVED.
Discovery::Discovery(Fleet& fleet, const TopologySource& source)
    : fleet_{fleet},
      asks_claimants_{source.kind == TopologySource::Kind::sentinel},
      watcher_{source,
               [this](const Topology& topology) {
                 const Lock lock{mutex_};
                 promotions_.follow(topology);
                 error_.clear();
                 has_news_ = true;
                 woken_.notify_one();
               },
               [this](const std::string& error) {
                 const Lock lock{mutex_};
                 error_ = error;
                 has_news_ = true;
                 woken_.notify_one();
               }},
      thread_{[this] { run(); }} {}

Discovery::~Discovery() {
  {
    const Lock lock{mutex_};
    stopping_ = true;
  }
  woken_.notify_one();
  thread_.join();
}

void Discovery::note(const std::string& node, const Verdict& verdict) {
  const Lock lock{mutex_};
  if (!promotions_.note(node, verdict)) return;
  has_verdicts_ = true;
  woken_.notify_one();
}

void Discovery::run() {
  std::vector<Group> arranged;
  const auto has_work = [&] { return stopping_ || has_news_ || has_verdicts_; };
  Lock lock{mutex_};
  for (bool settled = true;;) {
    if (settled) {
      woken_.wait(lock, has_work);
    } else {
      woken_.wait_for(lock, claim_retry, has_work);
    }
    if (stopping_) return;
    has_verdicts_ = false;
    settled = settle_claims(lock);
    const auto groups = promotions_.groups();
    if (!std::exchange(has_news_, false) && groups == arranged) continue;
    const std::string error = error_;
    lock.unlock();
    fleet_.arrange(groups, error);
    arranged = groups;
    lock.lock();
  }
}

// Returns false if a claimant did not answer.
bool Discovery::settle_claims(Lock& lock) {
  bool settled = true;
  for (const std::string& name : promotions_.claimants()) {
    watcher_.refresh_soon();
    if (!asks_claimants_) {
      promotions_.settle(name, true);
      continue;
    }
    lock.unlock();
    Result info{.reason = Reason::connection};
    if (const auto node = fleet_.find(name)) {
      const auto now = clock_now();
      info = node->run(std::array<std::string_view, 2>{"INFO", "replication"},
                       {{.has_fallback = true}, {now, now + claim_timeout}});
    }
    lock.lock();
    if (info.reason == Reason::none)
      promotions_.settle(name, routing::was_promoted(info.reply.text));
    settled &= info.reason == Reason::none;
  }
  return settled;
}

}  // namespace precog::client
