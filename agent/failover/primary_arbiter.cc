#include "agent/failover/primary_arbiter.h"

#include <algorithm>
#include <format>
#include <utility>

#include "proto/causes.h"

namespace precog::agent {
namespace {

constexpr Duration review_interval = 100ms;
constexpr auto deposed_lease = 1s;
constexpr Duration renew_deposed_after = 200ms;
// A fault that began before a promotion may be detected this much after it.
constexpr Duration longest_detection_delay = 500ms;
constexpr int longest_succession = 8;

// Two names of one server have one id.
bool is_same_server(const ServerHistory& a, const ServerHistory& b) {
  return &a == &b || (a.lineage.id != 0 && a.lineage.id == b.lineage.id);
}

bool says_deposed(const Verdict& verdict) {
  return verdict.cause == deposed_cause ||
         std::ranges::contains(verdict.other_cuts, deposed_cause, &OtherCut::cause);
}

}  // namespace

void PrimaryArbiter::accept(const Verdict& verdict, Instant now) {
  Server& server = server_called(verdict.shard);
  server.original = verdict;
  server.received_at = now;
  server.must_publish = true;
  const std::uint64_t replicas_before = server.lineage.replicas;
  server.observe(verdict, now);
  server.has_lost_replica |= server.lineage.replicas < replicas_before;
  note_change(server);
}

void PrimaryArbiter::accept_answer(const Verdict& verdict, Instant now) {
  if (!to_ask_.contains(verdict.shard)) return;
  Server& server = server_called(verdict.shard);
  if (!server.original) {
    server.observe(verdict, now);
  } else if (verdict.term) {
    server.term = verdict.term;
  }
  note_change(server);
}

void PrimaryArbiter::accept_nominee(const std::string& shard, const std::string& nominee,
                                    Instant now) {
  if (!servers_.contains(shard)) return;
  Server& server = servers_.at(shard);
  server.nominee = nominee;
  server.nominated_until = now + nomination_lasts;
  changed_.insert(shard);
}

void PrimaryArbiter::withdraw(const std::string& shard) {
  if (servers_.contains(shard)) forget(shard);
}

void PrimaryArbiter::set_listings(std::map<std::string, Listing> listings) {
  listings_ = std::move(listings);
  for (auto& [name, server] : servers_) {
    const auto found = listings_.find(name);
    auto listing = found == listings_.end() ? std::nullopt : std::optional{found->second};
    if (listing == server.listing) continue;
    server.set_listing(std::move(listing));
    note_change(server);
  }
}

PrimaryArbiter::Changes PrimaryArbiter::take_changes(Instant now) {
  if (now >= review_at_) {
    changed_.insert_range(contested_);
    review_at_ = now + review_interval;
  }
  Changes changes;
  while (!changed_.empty()) {
    const auto found = servers_.find(changed_.extract(changed_.begin()).value());
    if (found != servers_.end() && found->second.original) review(found->second, now, changes);
  }
  choose_servers_to_ask(now);
  return changes;
}

PrimaryArbiter::Server& PrimaryArbiter::server_called(const std::string& name) {
  const auto [place, is_new] = servers_.try_emplace(name);
  Server& server = place->second;
  if (!is_new) return server;
  server.name = name;
  if (listings_.contains(name)) server.set_listing(listings_.at(name));
  return server;
}

void PrimaryArbiter::note_change(const Server& server) {
  index_.update(server);
  changed_.merge(index_.related_to(server));
}

void PrimaryArbiter::forget(const std::string& name) {
  changed_.merge(index_.related_to(servers_.at(name)));
  index_.erase(name);
  contested_.erase(name);
  servers_.erase(name);
}

void PrimaryArbiter::review(Server& server, Instant now, Changes& changes) {
  const bool is_sentinels_primary = server.is_primary() && server.listing &&
                                    !server.listing->in_cluster && !server.is_listed_as_replica();
  if (std::exchange(server.has_lost_replica, false) && is_sentinels_primary) {
    changes.losing_replicas.push_back(server.name);
  }
  if (!is_sentinels_primary || now >= server.nominated_until) server.nominee.reset();
  const Ruling before = std::exchange(server.ruling, rule_on(server, now));
  const bool is_deposed = server.ruling.kind == Ruling::Kind::deposed;
  const bool is_contested = is_deposed || server.unranked_since || server.successor ||
                            server.nominee ||
                            (server.is_primary() && server.is_listed_as_replica());
  if (is_contested) {
    contested_.insert(server.name);
  } else {
    contested_.erase(server.name);
  }
  const bool is_due = server.must_publish || server.ruling != before ||
                      server.term != server.published_term ||
                      (is_deposed && now >= server.renew_at);
  if (!is_due) return;
  server.must_publish = false;
  server.published_term = server.term;
  server.renew_at = now + renew_deposed_after;
  changes.verdicts.push_back(with_ruling(server, now));

  if (server.ruling == before) return;
  const auto& [kind, other] = server.ruling;
  changes.log_lines.push_back(
      kind == Ruling::Kind::none
          ? std::format("{} no longer contends with {}", server.name, before.other)
          : std::format("{} {} {}", server.name,
                        is_deposed ? "is deposed by" : "is a primary, and so is", other));
}

PrimaryArbiter::Ruling PrimaryArbiter::rule_on(Server& server, Instant now) {
  const auto unranked_since = std::exchange(server.unranked_since, std::nullopt);
  if (!server.is_primary()) return {};
  const Server* rival = nullptr;
  for (const std::string& name : index_.related_to(server)) {
    const Server& other = servers_.at(name);
    if (!other.is_primary() || is_same_server(server, other)) continue;
    look_for_successor(server, other);
    if (!may_prevail(other, now)) continue;
    const bool is_nominee = name == server.nominee && descends_from(other, server);
    if (is_nominee || was_elected_over(other, server)) return {Ruling::Kind::deposed, name};
    if (are_of_one_set(server, other)) rival = &other;
  }
  if (const Server* heir = working_successor(server, now)) {
    return {Ruling::Kind::deposed, heir->name};
  }
  if (rival == nullptr || !server.is_working_primary(now) || server.down_since ||
      rival->down_since) {
    return {};
  }
  server.unranked_since = unranked_since.value_or(now);
  if (now - *server.unranked_since < warn_after) return {};
  return {Ruling::Kind::unranked, rival->name};
}

// A promotion alone is no failover, since replicas are also detached for backups and migrations.
// It is one if the primary was down at the time, or if its other replicas have moved over.
void PrimaryArbiter::look_for_successor(Server& elder, const Server& heir) const {
  if (elder.successor || !heir.promotion || !descends_from(heir, elder)) return;
  if (elder.down_since && *elder.down_since <= heir.promotion->at + longest_detection_delay) {
    elder.successor = {.name = heir.name, .needs_outage = true};
    return;
  }
  if (elder.lineage.replicas > 0 || elder.lineage.id != heir.lineage.former_id) return;
  const auto has_moved = [&](const std::string& name) {
    const Server& replica = servers_.at(name);
    return replica.role == Role::replica && replica.lineage.id == heir.lineage.id &&
           replica.has_had_id(elder.lineage.id);
  };
  const auto moved = std::ranges::count_if(index_.related_to(heir), has_moved);
  if (std::cmp_greater(moved, heir.promotion->replicas)) elder.successor = {.name = heir.name};
}

// The successor, or whichever server has taken over from that in turn.
const PrimaryArbiter::Server* PrimaryArbiter::working_successor(Server& elder, Instant now) const {
  // Where Sentinel or a Cluster decides, a promotion that it does not confirm will be undone.
  if (elder.listing || elder.term) elder.successor.reset();
  if (!elder.successor) return nullptr;
  const auto successor_of = [&](const Server& server) -> const Server* {
    const auto found = server.successor ? servers_.find(server.successor->name) : servers_.end();
    return found == servers_.end() ? nullptr : &found->second;
  };
  const Server* heir = successor_of(elder);
  for (int step = 0; heir != nullptr && step < longest_succession; ++step) {
    if (is_same_server(*heir, elder)) {  // It follows the old primary again.
      elder.successor.reset();
      return nullptr;
    }
    // One that has restarted is no longer promoted, and may have lost what it took over.
    if (may_prevail(*heir, now) && heir->lineage.promoted) {
      elder.successor->name = heir->name;
      elder.successor->missing_since.reset();
      return heir;
    }
    heir = heir->is_primary() ? successor_of(*heir) : primary_of(*heir);
  }
  auto& missing_since = elder.successor->missing_since;
  if (!missing_since || !elder.is_working_primary(now)) missing_since = now;
  if (now - *missing_since >= forget_successor_after) elder.successor.reset();
  return nullptr;
}

const PrimaryArbiter::Server* PrimaryArbiter::primary_of(const Server& replica) const {
  for (const std::string& name : index_.related_to(replica)) {
    const Server& other = servers_.at(name);
    if (other.is_primary() && other.lineage.id == replica.lineage.id) return &other;
  }
  return nullptr;
}

void PrimaryArbiter::choose_servers_to_ask(Instant now) {
  const auto has_verdict = [&](const std::string& name) {
    return servers_.contains(name) && servers_.at(name).original;
  };
  const auto asked_before = std::exchange(to_ask_, {});
  for (const std::string& name : contested_) {
    const Server& server = servers_.at(name);
    if (server.nominee && !has_verdict(*server.nominee)) to_ask_.emplace(*server.nominee, name);
    if (!server.is_primary() || !server.is_listed_as_replica()) continue;
    // Even while this one is down, so that it is cut from the moment that it returns.
    if (!has_verdict(server.listing->primary)) to_ask_.emplace(server.listing->primary, name);
    if (server.listing->in_cluster && server.is_working_primary(now)) to_ask_.emplace(name, name);
  }
  for (const auto& [name, shard] : asked_before) {
    if (!to_ask_.contains(name) && !has_verdict(name)) withdraw(name);
  }
}

bool PrimaryArbiter::may_prevail(const Server& server, Instant now) {
  const bool is_deposed_upstream = server.original && says_deposed(*server.original);
  return server.is_working_primary(now) && server.ruling.kind != Ruling::Kind::deposed &&
         !is_deposed_upstream;
}

Verdict PrimaryArbiter::with_ruling(const Server& server, Instant now) {
  Verdict verdict = *server.original;
  verdict.term = server.term;
  // Publishing a source's cut again must not lengthen its lease.
  const Duration left = verdict.lease - (now - server.received_at);
  verdict.lease = std::max(std::chrono::floor<std::chrono::milliseconds>(left), 0ms);
  const auto& [kind, other] = server.ruling;
  if (kind == Ruling::Kind::unranked && verdict.state == State::ok) {
    verdict.state = State::warn;
    verdict.cause = two_primaries_cause;
    verdict.evidence = std::format(
        "{} is a primary of the same set, and nothing shows which should take the writes", other);
  }
  const bool is_whole = verdict.is_whole_cut();
  const bool cuts_more =
      is_whole && verdict.scopes.has(Scope::reads) && verdict.scopes.has(Scope::writes);
  // A blind shard that has a lineage is still in sight, and only its probes are denied.
  const bool is_seen = verdict.state != State::blind || verdict.lineage;
  if (kind != Ruling::Kind::deposed || !is_seen) return verdict;
  if (cuts_more) {
    // Otherwise a client whose probe is answered as the server wakes would write to it.
    if (!says_deposed(verdict))
      verdict.other_cuts.push_back({{Scope::writes}, 1, std::string{deposed_cause}});
    return verdict;
  }

  if (!is_whole) {
    if (verdict.state == State::cut) {
      verdict.other_cuts.push_back(
          {verdict.scopes, verdict.fraction, verdict.cause, verdict.forecast});
    }
    verdict.scopes = {};
  }
  verdict.scopes |= {Scope::writes};
  verdict.state = State::cut;
  verdict.fraction = verdict.risk = 1;
  verdict.cause = deposed_cause;
  verdict.forecast = false;
  verdict.evidence =
      std::format("{} has taken over as the primary, so writes accepted here would be lost", other);
  verdict.fault_in = verdict.fault_in_spread = verdict.ends_in = std::nullopt;
  verdict.lease = deposed_lease;
  return verdict;
}

}  // namespace precog::agent
