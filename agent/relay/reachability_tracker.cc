#include "agent/relay/reachability_tracker.h"

#include <algorithm>
#include <utility>

#include "agent/relay/shard_names.h"

namespace precog::agent {
namespace {

// Even a refusal waits this long, because the agent may be about to say that the shard is down.
constexpr Duration check_timeout = 1s;
// The first checks may meet a busy start, so the interval grows fourfold while the result is
// unchanged.
constexpr Duration first_interval = 1s;
constexpr Duration usual_interval = 1min;
constexpr Duration interval_after_hang_up = 10min;  // A TLS server logs each check.
// These keep a tick short, and leave descriptors for subscribers.
constexpr std::size_t most_checks_per_tick = 25;
constexpr std::size_t most_checks = 250;

}  // namespace

void ReachabilityTracker::track(const std::string& name, bool reported_up) {
  const auto [entry, is_new] = shards_.try_emplace(name);
  Shard& shard = entry->second;
  if (is_new && !address_of(name)) shard.check_at = Instant::max();
  if (std::exchange(shard.reported_up, reported_up) == reported_up) return;
  if (const auto check = checks_.find(name); check != checks_.end()) {
    check->second.reported_up = false;
  } else if (reported_up) {
    due_.emplace(shard.check_at, name);
  } else {
    due_.erase({shard.check_at, name});
  }
}

void ReachabilityTracker::forget(const std::string& name) {
  const auto entry = shards_.extract(name);
  if (!entry) return;
  due_.erase({entry.mapped().check_at, name});
  checks_.erase(name);
}

std::optional<Duration> ReachabilityTracker::latency(const std::string& name) const {
  const auto shard = shards_.find(name);
  return shard == shards_.end() ? std::nullopt : shard->second.latency;
}

std::optional<ReachabilityTracker::Summary> ReachabilityTracker::take_summary() {
  if (!checks_.empty() || !std::exchange(changed_, false)) return std::nullopt;
  Summary summary;
  for (const auto& [name, shard] : shards_) {
    if (shard.latency) {
      ++summary.reached;
    } else if (shard.interval > 0s) {
      ++summary.unreached;
      summary.example = name;
    }
  }
  return summary;
}

void ReachabilityTracker::record(const ShardProbeResult& outcome, Instant now) {
  const auto check = checks_.find(outcome.shard);
  if (check == checks_.end() || check->second.unsent) return;
  if (outcome.result == ProbeResult::not_sent) check->second.unsent = true;
  if (outcome.result != ProbeResult::reply && outcome.result != ProbeResult::hang_up) return;
  // The connection and the answer may each have waited a tick to be seen.
  const Duration latency = std::max(now - check->second.probed_at - 2 * probe_tick, 0us);
  finish_check(outcome.shard, latency,
               outcome.result == ProbeResult::reply ? usual_interval : interval_after_hang_up, now);
}

void ReachabilityTracker::restart_checks(Instant paused_at, Instant now) {
  for (auto& [name, check] : checks_) {
    check.waited += paused_at - std::exchange(check.probed_at, now);
    check.unsent = true;
  }
}

std::vector<std::string> ReachabilityTracker::tick(Instant now) {
  for (std::size_t begun = 0; begun < most_checks_per_tick && checks_.size() < most_checks &&
                              !due_.empty() && due_.begin()->first <= now;
       ++begun) {
    checks_.emplace(due_.extract(due_.begin()).value().second, Check{now});
  }
  std::vector<std::string> unsent;
  std::vector<std::string> overdue;
  for (auto& [name, check] : checks_) {
    if (check.waited + (now - check.probed_at) >= check_timeout) {
      overdue.push_back(name);
    } else if (std::exchange(check.unsent, false)) {
      unsent.push_back(name);
    }
  }
  for (const auto& name : overdue) finish_check(name, std::nullopt, usual_interval, now);
  return unsent;
}

Instant ReachabilityTracker::next_tick() const {
  if (!checks_.empty()) return {};
  return due_.empty() ? Instant::max() : due_.begin()->first;
}

void ReachabilityTracker::finish_check(const std::string& name, std::optional<Duration> latency,
                                       Duration longest_interval, Instant now) {
  Shard& shard = shards_.at(name);
  const bool reported_up = checks_.extract(name).mapped().reported_up;
  if (latency || reported_up) {
    const bool unchanged = shard.interval > 0s && latency.has_value() == shard.latency.has_value();
    shard.interval =
        std::clamp(unchanged ? 4 * shard.interval : 0s, first_interval, longest_interval);
    shard.check_at = now + shard.interval;
    changed_ |= !unchanged;
    // The latency rises slowly, so that one slow answer does not pass for a longer route.
    if (latency && unchanged) latency = std::min(*latency, 2 * *shard.latency + 1ms);
    shard.latency = latency;
  }
  if (shard.reported_up) due_.emplace(shard.check_at, name);
}

}  // namespace precog::agent
