#include "agent/relay/reachability_tracker.h"

#include <algorithm>
#include <utility>

#include "agent/relay/names.h"

namespace precog::agent {
namespace {

// Even a refusal waits this long, for the agent may be about to say that the shard is down.
constexpr Duration patience = 1s;
// The first checks may meet a busy start, so the pause grows fourfold while the result holds.
constexpr Duration first_pause = 1s;
constexpr Duration usual_pause = 1min;
constexpr Duration pause_after_hang_up = 10min;  // A TLS server logs each check.
// These keep a tick short, and leave descriptors for subscribers.
constexpr std::size_t most_checks_per_tick = 25;
constexpr std::size_t most_checks = 250;

}  // namespace

void ReachabilityTracker::track(const std::string& name, bool vouched) {
  const auto [entry, is_new] = shards_.try_emplace(name);
  Shard& shard = entry->second;
  if (is_new && !address_of(name)) shard.check_at = Instant::max();
  if (std::exchange(shard.vouched, vouched) == vouched) return;
  if (const auto check = checks_.find(name); check != checks_.end()) {
    check->second.vouched = false;
  } else if (vouched) {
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

std::optional<ReachabilityTracker::Tally> ReachabilityTracker::take_tally() {
  if (!checks_.empty() || !std::exchange(changed_, false)) return std::nullopt;
  Tally tally;
  for (const auto& [name, shard] : shards_) {
    if (shard.latency) {
      ++tally.reached;
    } else if (shard.pause > 0s) {
      ++tally.missed;
      tally.example = name;
    }
  }
  return tally;
}

void ReachabilityTracker::note(const ProbeOutcome& outcome, Instant now) {
  const auto check = checks_.find(outcome.shard);
  if (check == checks_.end() || check->second.unsent) return;
  if (outcome.result == ProbeResult::not_sent) check->second.unsent = true;
  if (outcome.result != ProbeResult::reply && outcome.result != ProbeResult::hang_up) return;
  // The connection and the answer may each have waited a tick to be seen.
  const Duration latency = std::max(now - check->second.asked_at - 2 * probe_tick, 0us);
  conclude(outcome.shard, latency,
           outcome.result == ProbeResult::reply ? usual_pause : pause_after_hang_up, now);
}

void ReachabilityTracker::start_over(Instant paused_at, Instant now) {
  for (auto& [name, check] : checks_) {
    check.waited += paused_at - std::exchange(check.asked_at, now);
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
    if (check.waited + (now - check.asked_at) >= patience) {
      overdue.push_back(name);
    } else if (std::exchange(check.unsent, false)) {
      unsent.push_back(name);
    }
  }
  for (const auto& name : overdue) conclude(name, std::nullopt, usual_pause, now);
  return unsent;
}

Instant ReachabilityTracker::next_tick() const {
  if (!checks_.empty()) return {};
  return due_.empty() ? Instant::max() : due_.begin()->first;
}

void ReachabilityTracker::conclude(const std::string& name, std::optional<Duration> latency,
                                   Duration longest_pause, Instant now) {
  Shard& shard = shards_.at(name);
  const bool vouched = checks_.extract(name).mapped().vouched;
  if (latency || vouched) {
    const bool holds = shard.pause > 0s && latency.has_value() == shard.latency.has_value();
    shard.pause = std::clamp(holds ? 4 * shard.pause : 0s, first_pause, longest_pause);
    shard.check_at = now + shard.pause;
    changed_ |= !holds;
    // It rises slowly, so that one slow answer does not pass for a longer route.
    if (latency && holds) latency = std::min(*latency, 2 * *shard.latency + 1ms);
    shard.latency = latency;
  }
  if (shard.vouched) due_.emplace(shard.check_at, name);
}

}  // namespace precog::agent
