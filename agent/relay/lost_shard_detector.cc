#include "agent/relay/lost_shard_detector.h"

#include <algorithm>
#include <utility>

#include "subscription/upstream_supervisor.h"

namespace precog::agent {
namespace {

// A probe gets at least this long, plus the network's measured latency.
constexpr Duration shortest_wait = 25ms;
// A shard must also have been quiet for this share of its deadline, which spares harmless stalls.
constexpr int deadline_percent = 30;

constexpr Duration probe_interval = 100ms;
// With very many shards the interval stretches, and a tick stays short.
constexpr Duration time_per_probe = 200us;
constexpr std::size_t most_probes_per_tick = 100;
// A probe that got a hang-up or no answer is repeated this often, on a new connection. A TLS server
// logs each probe, and on the old connection TCP would retry ever more slowly.
constexpr Duration redial_interval = 1s;

constexpr Duration pause_threshold = 4 * probe_tick;
// A cut is lifted after this long without a witness.
constexpr Duration longest_without_witness = 1500ms;

}  // namespace

Liveness LostShardDetector::add_suspect(const std::string& shard, const Target& target) {
  const Suspect fresh{.target = target, .latency = reachability.latency(shard)};
  return suspects_.try_emplace(shard, fresh).first->second.liveness;
}

void LostShardDetector::record_contact(bool nearby, Instant at) {
  any_.last = std::max(any_.last, at);
  if (!nearby) remote_.last = std::max(remote_.last, at);
}

std::vector<ProbeRequest> LostShardDetector::tick(const std::vector<ShardProbeResult>& outcomes,
                                                  Instant now) {
  for (const auto& [shard, nearby] : own_shards_) record_contact(nearby, now);
  const Instant before = std::exchange(ticked_at_, now);
  const bool paused = now - before > pause_threshold;
  if (paused) reachability.restart_checks(before, now);
  for (const ShardProbeResult& outcome : outcomes) record(outcome, now);
  for (Contact* contact : {&any_, &remote_}) {
    if (contact->last < now - upstream_silence) {
      contact->since = Instant::max();
    } else if (paused || contact->since == Instant::max()) {
      contact->since = now;
    }
  }
  for (Entry& entry : suspects_) {
    if (entry.second.unanswered) check_timeout(entry, now);
  }
  probe_a_witness_early(now);

  auto requests = due_probes(now);
  for (auto& shard : reachability.tick(now)) {
    if (!suspects_.contains(shard)) requests.push_back({std::move(shard), true});
  }
  was_probing_ = !suspects_.empty() || reachability.next_tick() <= now;
  return requests;
}

Instant LostShardDetector::next_tick() const {
  const bool probing = was_probing_ || !suspects_.empty();
  return std::max(ticked_at_ + probe_tick, probing ? Instant{} : reachability.next_tick());
}

std::vector<std::string> LostShardDetector::take_changed() { return std::exchange(changed_, {}); }

void LostShardDetector::record(const ShardProbeResult& outcome, Instant now) {
  reachability.record(outcome, now);
  const auto entry = suspects_.find(outcome.shard);
  if (entry == suspects_.end()) return;
  Suspect& suspect = entry->second;
  suspect.latency = reachability.latency(outcome.shard);
  if (!suspect.unanswered) return;  // This probe was sent before its agent was lost.
  suspect.next_probe_at = now + std::max(probe_interval, time_per_probe * std::ssize(suspects_));
  switch (outcome.result) {
    case ProbeResult::failure: return;
    case ProbeResult::not_sent: suspect.next_probe_at = now; break;
    case ProbeResult::local_error: set_liveness(*entry, Liveness::unknown); break;
    case ProbeResult::hang_up: suspect.next_probe_at = now + redial_interval; [[fallthrough]];
    case ProbeResult::reply:
      record_contact(suspect.target.nearby, now);
      set_liveness(*entry, Liveness::alive);
  }
  // A dead shard stays unanswered while its name is looked up again.
  if (suspect.liveness != Liveness::dead) suspect.unanswered = false;
}

std::vector<ProbeRequest> LostShardDetector::due_probes(Instant now) {
  std::vector<ProbeRequest> requests;
  for (auto& [shard, suspect] : suspects_) {
    if (now < suspect.next_probe_at) continue;
    requests.push_back({shard, suspect.unanswered});
    if (suspect.liveness != Liveness::dead &&
        (!suspect.unanswered || suspect.probed_at == Instant::max())) {
      suspect.probed_at = now;
      if (suspect.liveness != Liveness::pending) suspect.target.quiet_since = now;
    }
    suspect.unanswered = true;
    suspect.next_probe_at = now + redial_interval + suspect.latency.value_or(0s);
    if (requests.size() == most_probes_per_tick) break;
  }
  return requests;
}

void LostShardDetector::check_timeout(Entry& entry, Instant now) {
  Suspect& suspect = entry.second;
  const Target& target = suspect.target;
  const Contact& contact = contact_for(suspect);
  if (suspect.liveness == Liveness::dead) {
    if (contact.last < now - longest_without_witness) set_liveness(entry, Liveness::unknown);
    return;
  }
  if (suspect.probed_at == Instant::max()) return;
  const Duration latency = suspect.latency.value_or(0s);
  const Instant quiet_enough = target.quiet_since + target.deadline * deadline_percent / 100;
  const Instant due = std::max(suspect.probed_at + shortest_wait, quiet_enough) + latency;
  if (!suspect.latency) {
    if (now >= due) set_liveness(entry, Liveness::out_of_reach);
  } else if (contact.since == Instant::max()) {
    if (now >= due) set_liveness(entry, Liveness::unknown);
  } else if (contact.since > suspect.probed_at) {
    // The probe may have been lost while the relay was paused or cut off, so the wait restarts.
    suspect.probed_at = Instant::max();
    suspect.next_probe_at = suspect.target.quiet_since = now;
  } else if (now >= due && contact.last >= suspect.probed_at + probe_tick + latency / 2) {
    set_liveness(entry, Liveness::dead);
  }
}

// With no upstream left, only the other shards can show that the relay is not cut off, and their
// routine probes are too far apart for that.
void LostShardDetector::probe_a_witness_early(Instant now) {
  const Contact* needed = nullptr;
  for (const auto& [shard, suspect] : suspects_) {
    const bool waits = suspect.unanswered && suspect.latency &&
                       suspect.liveness != Liveness::dead &&
                       suspect.probed_at < now - probe_tick - *suspect.latency;
    if (waits && needed != &remote_) needed = &contact_for(suspect);
  }
  if (needed == nullptr || needed->last >= now - upstream_heartbeat) return;
  for (auto& [shard, suspect] : suspects_) {
    if (suspect.liveness != Liveness::alive || suspect.unanswered) continue;
    if (needed == &remote_ && suspect.target.nearby) continue;
    suspect.next_probe_at = now;
    return;
  }
}

void LostShardDetector::set_liveness(Entry& entry, Liveness liveness) {
  if (std::exchange(entry.second.liveness, liveness) != liveness) changed_.push_back(entry.first);
}

}  // namespace precog::agent
