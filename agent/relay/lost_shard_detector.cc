#include "agent/relay/lost_shard_detector.h"

#include <algorithm>
#include <utility>

namespace precog::agent {
namespace {

// A probe gets this long at the least, and what the network was seen to add.
constexpr Duration shortest_wait = 25ms;
// A shard must also have been quiet for this share of its deadline, which spares harmless stalls.
constexpr int deadline_percent = 30;

constexpr Duration probe_interval = 100ms;
// With very many shards the interval stretches, and a tick stays short.
constexpr Duration time_per_probe = 200us;
constexpr std::size_t most_probes_per_tick = 100;
// A TLS server logs each such probe, and TCP retries ever more slowly, so these use a new
// connection.
constexpr Duration redial_interval = 1s;

constexpr Duration own_pause = 4 * probe_tick;
// A standing cut needs a witness only now and then.
constexpr Duration longest_alone = 1500ms;

}  // namespace

LostShardDetector::Finding LostShardDetector::open(const std::string& shard,
                                                   const Subject& subject) {
  const Case fresh{.subject = subject, .latency = reach.latency(shard)};
  return cases_.try_emplace(shard, fresh).first->second.finding;
}

void LostShardDetector::witness(bool nearby, Instant at) {
  any_.last = std::max(any_.last, at);
  if (!nearby) remote_.last = std::max(remote_.last, at);
}

std::vector<ProbeOrder> LostShardDetector::tick(const std::vector<ProbeOutcome>& outcomes,
                                                Instant now) {
  for (const auto& [shard, nearby] : own_shards_) witness(nearby, now);
  const Instant before = std::exchange(ticked_at_, now);
  const bool paused = now - before > own_pause;
  if (paused) reach.start_over(before, now);
  for (const ProbeOutcome& outcome : outcomes) note(outcome, now);
  for (Hearing* hearing : {&any_, &remote_}) {
    if (hearing->last < now - upstream_silence) {
      hearing->since = Instant::max();
    } else if (paused || hearing->since == Instant::max()) {
      hearing->since = now;
    }
  }
  for (Entry& entry : cases_) {
    if (entry.second.unanswered) judge(entry, now);
  }
  hurry_a_witness(now);

  auto orders = order_probes(now);
  for (auto& shard : reach.tick(now)) {
    if (!cases_.contains(shard)) orders.push_back({std::move(shard), true});
  }
  was_probing_ = !cases_.empty() || reach.next_tick() <= now;
  return orders;
}

Instant LostShardDetector::next_tick() const {
  const bool probing = was_probing_ || !cases_.empty();
  return std::max(ticked_at_ + probe_tick, probing ? Instant{} : reach.next_tick());
}

std::vector<std::string> LostShardDetector::take_changed() { return std::exchange(changed_, {}); }

void LostShardDetector::note(const ProbeOutcome& outcome, Instant now) {
  reach.note(outcome, now);
  const auto entry = cases_.find(outcome.shard);
  if (entry == cases_.end()) return;
  Case& one = entry->second;
  one.latency = reach.latency(outcome.shard);
  if (!one.unanswered) return;  // It was asked before its agent was lost.
  one.probe_at = now + std::max(probe_interval, time_per_probe * std::ssize(cases_));
  switch (outcome.result) {
    case ProbeResult::failure: return;
    case ProbeResult::not_sent: one.probe_at = now; break;
    case ProbeResult::unable: find(*entry, Finding::unsure); break;
    case ProbeResult::hang_up: one.probe_at = now + redial_interval; [[fallthrough]];
    case ProbeResult::reply: witness(one.subject.nearby, now); find(*entry, Finding::alive);
  }
  // Looking up its name again is no sign of life.
  if (one.finding != Finding::dead) one.unanswered = false;
}

std::vector<ProbeOrder> LostShardDetector::order_probes(Instant now) {
  std::vector<ProbeOrder> orders;
  for (auto& [shard, one] : cases_) {
    if (now < one.probe_at) continue;
    orders.push_back({shard, one.unanswered});
    if (one.finding != Finding::dead && (!one.unanswered || one.asked_at == Instant::max())) {
      one.asked_at = now;
      if (one.finding != Finding::pending) one.subject.quiet_since = now;
    }
    one.unanswered = true;
    one.probe_at = now + redial_interval + one.latency.value_or(0s);
    if (orders.size() == most_probes_per_tick) break;
  }
  return orders;
}

void LostShardDetector::judge(Entry& entry, Instant now) {
  Case& one = entry.second;
  const Subject& subject = one.subject;
  const Hearing& hearing = hearing_for(one);
  if (one.finding == Finding::dead) {
    if (hearing.last < now - longest_alone) find(entry, Finding::unsure);
    return;
  }
  if (one.asked_at == Instant::max()) return;
  const Duration latency = one.latency.value_or(0s);
  const Instant quiet_enough = subject.quiet_since + subject.deadline * deadline_percent / 100;
  const Instant due = std::max(one.asked_at + shortest_wait, quiet_enough) + latency;
  if (!one.latency) {
    if (now >= due) find(entry, Finding::out_of_reach);
  } else if (hearing.since == Instant::max()) {
    if (now >= due) find(entry, Finding::unsure);
  } else if (hearing.since > one.asked_at) {
    // The probe may have been lost while the relay was deaf, so it starts again.
    one.asked_at = Instant::max();
    one.probe_at = one.subject.quiet_since = now;
  } else if (now >= due && hearing.last >= one.asked_at + probe_tick + latency / 2) {
    find(entry, Finding::dead);
  }
}

// With no upstream left to hear, only the other shards can show that the relay is not cut off, and
// at their usual pace they answer too seldom.
void LostShardDetector::hurry_a_witness(Instant now) {
  const Hearing* needed = nullptr;
  for (const auto& [shard, one] : cases_) {
    const bool waits = one.unanswered && one.latency && one.finding != Finding::dead &&
                       one.asked_at < now - probe_tick - *one.latency;
    if (waits && needed != &remote_) needed = &hearing_for(one);
  }
  if (needed == nullptr || needed->last >= now - upstream_heartbeat) return;
  for (auto& [shard, one] : cases_) {
    if (one.finding != Finding::alive || one.unanswered) continue;
    if (needed == &remote_ && one.subject.nearby) continue;
    one.probe_at = now;
    return;
  }
}

void LostShardDetector::find(Entry& entry, Finding finding) {
  if (std::exchange(entry.second.finding, finding) != finding) changed_.push_back(entry.first);
}

}  // namespace precog::agent
