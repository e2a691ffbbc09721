#include "agent/failover/server_history.h"

#include <algorithm>
#include <utility>

#include "proto/control.h"

namespace precog::agent {
namespace {

constexpr std::size_t most_past_ids = 8;

// A shadow cut counts, since the fault is real. A drain does not.
bool reports_down(const Verdict& verdict) {
  return verdict.is_whole_cut() && verdict.scopes.has(Scope::reads) && verdict.cause != drain_cause;
}

bool is_listed_under(const ServerHistory& server, const ServerHistory& primary) {
  return server.listing && server.listing->primary == primary.name;
}

}  // namespace

void ServerHistory::observe(const Verdict& verdict, Instant now) {
  observe_health(verdict, now);
  // A relay gives a lost host its last role, and no lineage.
  if (verdict.role == Role::unknown || (down_since && !verdict.lineage)) return;
  observe_lineage(verdict.role, verdict.lineage.value_or(Lineage{}), now);
  if (verdict.term || role == Role::replica || !verdict.source.empty()) term = verdict.term;
  apply_listing();
}

void ServerHistory::set_listing(std::optional<Listing> latest) {
  listing = std::move(latest);
  apply_listing();
}

bool ServerHistory::has_had_id(std::uint64_t id) const {
  return id != 0 && (id == lineage.id || std::ranges::contains(past_ids, id));
}

void ServerHistory::observe_health(const Verdict& verdict, Instant now) {
  const bool down = reports_down(verdict);
  // A shard is also blind when only the probes are denied. It then still has a lineage from INFO.
  const bool is_seen = verdict.state != State::blind || verdict.lineage;
  const bool works = !down && is_seen && verdict.role == Role::primary;
  working_until = works ? Instant::max() : std::min(working_until, now + shortest_outage);
  if (down && !down_since) {
    down_since = now;
    id_before_fault = lineage.id;
  }
  if (down || !down_since) return;
  if (successor && successor->needs_outage) {
    if (!verdict.lineage) return;  // Only its id will show whether it has restarted.
    successor->needs_outage = false;
    const bool has_restarted = verdict.lineage->id != id_before_fault;
    if (!has_restarted && now - *down_since < shortest_outage) successor.reset();
  }
  down_since.reset();
}

void ServerHistory::observe_lineage(Role latest_role, const Lineage& latest, Instant now) {
  const Role role_before = std::exchange(role, latest_role);
  const Lineage before = std::exchange(lineage, latest);
  if (role == role_before && lineage.id == before.id) return;
  promotion.reset();
  // A promoted server with a new id has been a replica meanwhile, or its address has moved.
  if (role != role_before || lineage.promoted) {
    past_ids.clear();
    successor.reset();
  } else {
    if (past_ids.size() == most_past_ids) past_ids.pop_back();
    past_ids.push_back(before.id);
  }
  if (role_before != Role::replica || !lineage.promoted) return;
  promotion = {now, before.replicas};
  if (listing) claim_epoch = listing->term.epoch;
}

void ServerHistory::apply_listing() {
  if (!listing || is_listed_as_replica()) return;
  term = listing->term;
  claim_epoch = listing->term.epoch;
}

bool descends_from(const ServerHistory& heir, const ServerHistory& elder) {
  const std::uint64_t parent = heir.lineage.former_id;
  if (!heir.lineage.promoted || parent == 0) return false;
  const bool restored_from_dump = !elder.lineage.promoted && elder.lineage.former_id == parent;
  return restored_from_dump || elder.has_had_id(parent);
}

bool are_of_one_set(const ServerHistory& a, const ServerHistory& b) {
  if (is_listed_under(a, b) || is_listed_under(b, a)) return true;
  if (a.term && b.term && a.term->set != b.term->set) return false;
  const bool are_siblings = a.lineage.promoted && b.lineage.promoted && a.lineage.former_id != 0 &&
                            a.lineage.former_id == b.lineage.former_id;
  return are_siblings || descends_from(a, b) || descends_from(b, a);
}

bool was_elected_over(const ServerHistory& heir, const ServerHistory& elder) {
  if (descends_from(elder, heir)) return false;  // No report of an election is as new as that.
  // Descent is needed because sets need not have names of their own: most are called "mymaster".
  const bool is_descendant = descends_from(heir, elder);
  if (is_descendant && heir.term && elder.term && heir.term->set == elder.term->set &&
      heir.term->epoch > elder.term->epoch) {
    return true;
  }
  if (!is_listed_under(elder, heir)) return false;
  // A Sentinel's view takes two commands to read, so in the midst of a failover it can give the new
  // epoch to the old primary.
  if (is_descendant && elder.listing->term.epoch == elder.claim_epoch) return true;
  if (elder.claim_epoch) return elder.listing->term.epoch > *elder.claim_epoch;
  // This agent has only just met it, so if it was promoted, that may have been after the listing.
  return is_descendant || !elder.lineage.promoted;
}

}  // namespace precog::agent
