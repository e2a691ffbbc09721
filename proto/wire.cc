#include "proto/wire.h"

#include <algorithm>
#include <utility>

namespace precog {
namespace {

using std::chrono::milliseconds;

// The protobuf enums for states and scopes have our values in our order, after an "unspecified"
// zero.
template <typename Wire, typename Plain>
Wire wire_enum(Plain value) {
  return static_cast<Wire>(std::to_underlying(value) + 1);
}

double clamp_to_unit(double value) {
  return value > 0 ? std::min(value, 1.0) : 0;
}  // NaN becomes 0.

// Bounded so that conversion to a finer unit cannot overflow.
milliseconds bounded_ms(std::uint64_t count) {
  constexpr milliseconds longest = std::chrono::years{10};
  return milliseconds{std::min<std::uint64_t>(count, longest.count())};
}

// These two convert the fields that a Verdict and an OtherCut have in common.
void write_cut(const auto& cut, auto& wire) {
  for (const Scope scope : all_scopes) {
    if (cut.scopes.has(scope)) wire.add_scopes(wire_enum<v1::Scope>(scope));
  }
  wire.set_fraction(cut.fraction);
  wire.set_cause(cut.cause);
  wire.set_forecast(cut.forecast);
}

void read_cut(const auto& wire, auto& cut) {
  for (const Scope scope : all_scopes) {
    if (std::ranges::contains(wire.scopes(), wire_enum<v1::Scope>(scope))) cut.scopes |= {scope};
  }
  cut.fraction = clamp_to_unit(wire.fraction());
  cut.cause = wire.cause();
  cut.forecast = wire.forecast();
}

}  // namespace

v1::Verdict to_wire(const Verdict& verdict) {
  v1::Verdict wire;
  wire.set_shard(verdict.shard);
  wire.set_state(wire_enum<v1::State>(verdict.state));
  write_cut(verdict, wire);
  for (const OtherCut& cut : verdict.other_cuts) write_cut(cut, *wire.add_other_cuts());
  wire.set_evidence(verdict.evidence);
  wire.set_risk(verdict.risk);
  if (verdict.fault_in) wire.set_fault_in_ms(verdict.fault_in->count());
  if (verdict.fault_in_spread) wire.set_fault_in_spread_ms(verdict.fault_in_spread->count());
  if (verdict.ends_in) wire.set_ends_in_ms(verdict.ends_in->count());
  wire.set_lease_ms(verdict.lease.count());
  wire.set_epoch(verdict.epoch);
  wire.set_sequence(verdict.sequence);
  for (const auto& alias : verdict.aliases) wire.add_aliases(alias);
  wire.set_cluster(verdict.cluster);
  wire.set_role(static_cast<v1::Role>(verdict.role));
  if (const auto& replica = verdict.replica) {
    wire.mutable_replica()->set_fit(replica->fit);
    if (replica->staleness) wire.mutable_replica()->set_staleness_ms(replica->staleness->count());
  }
  wire.set_data_lost(verdict.data_lost);
  wire.set_deadline_ms(verdict.deadline.count());
  wire.set_shadow(verdict.shadow);
  wire.set_source(verdict.source);
  for (const auto agent : verdict.via) wire.add_via(agent);
  if (const auto& lineage = verdict.lineage) {
    wire.mutable_lineage()->set_id(lineage->id);
    wire.mutable_lineage()->set_former_id(lineage->former_id);
    wire.mutable_lineage()->set_promoted(lineage->promoted);
    wire.mutable_lineage()->set_replicas(lineage->replicas);
  }
  if (const auto& term = verdict.term) {
    wire.mutable_term()->set_set(term->set);
    wire.mutable_term()->set_epoch(term->epoch);
  }
  return wire;
}

Verdict from_wire(const v1::Verdict& wire) {
  Verdict verdict;
  verdict.shard = wire.shard();
  for (const State state : {State::ok, State::warn, State::cut}) {
    if (wire.state() == wire_enum<v1::State>(state)) verdict.state = state;
  }
  read_cut(wire, verdict);
  for (const auto& cut : wire.other_cuts()) read_cut(cut, verdict.other_cuts.emplace_back());
  verdict.evidence = wire.evidence();
  verdict.risk = clamp_to_unit(wire.risk());
  if (wire.has_fault_in_ms()) verdict.fault_in = bounded_ms(wire.fault_in_ms());
  if (wire.has_fault_in_spread_ms()) {
    verdict.fault_in_spread = bounded_ms(wire.fault_in_spread_ms());
  }
  if (wire.has_ends_in_ms()) verdict.ends_in = bounded_ms(wire.ends_in_ms());
  verdict.lease = std::min(bounded_ms(wire.lease_ms()), max_lease);
  verdict.epoch = wire.epoch();
  verdict.sequence = wire.sequence();
  verdict.aliases.assign(wire.aliases().begin(), wire.aliases().end());
  verdict.cluster = wire.cluster();
  if (v1::Role_IsValid(wire.role())) verdict.role = static_cast<Role>(wire.role());
  if (wire.has_replica()) {
    auto& replica = verdict.replica.emplace(Replica{.fit = wire.replica().fit()});
    if (wire.replica().has_staleness_ms()) {
      replica.staleness = bounded_ms(wire.replica().staleness_ms());
    }
  }
  verdict.data_lost = wire.data_lost();
  verdict.deadline = bounded_ms(wire.deadline_ms());
  verdict.shadow = wire.shadow();
  verdict.source = wire.source();
  verdict.via.assign(wire.via().begin(), wire.via().end());
  if (wire.has_lineage()) {
    const v1::Lineage& lineage = wire.lineage();
    verdict.lineage = {lineage.id(), lineage.former_id(), lineage.promoted(), lineage.replicas()};
  }
  if (wire.has_term()) verdict.term = {wire.term().set(), wire.term().epoch()};
  return verdict;
}

Update from_wire(const v1::Update& wire) {
  Update update{.unknown_shards = {wire.unknown_shards().begin(), wire.unknown_shards().end()},
                .snapshot = wire.snapshot(),
                .agent_id = wire.agent_id()};
  for (const auto& verdict : wire.verdicts()) update.verdicts.push_back(from_wire(verdict));
  return update;
}

}  // namespace precog
