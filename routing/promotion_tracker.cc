#include "routing/promotion_tracker.h"

#include <algorithm>

#include "redis/info.h"

namespace precog::routing {

void PromotionTracker::follow(Topology topology) {
  groups_ = std::move(topology.groups);
  std::map<std::string, NodeState> nodes;
  const auto carry_over = [&](const Member& member, const std::string& primary) {
    const std::string name = member.endpoint.name();
    NodeState state = nodes_[name];
    if (std::exchange(state.primary, primary) != primary) state.claim = Claim::none;
    state.failed = member.failed;
    nodes.emplace(name, std::move(state));
  };
  for (const Group& group : groups_) carry_over(group.primary, "");
  for (const Group& group : groups_) {
    for (const Member& replica : group.replicas) carry_over(replica, group.primary.endpoint.name());
  }
  nodes_ = std::move(nodes);
}

bool PromotionTracker::note(const std::string& node, const Verdict& verdict) {
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return false;
  NodeState& state = found->second;
  const Role role = verdict.shadow ? Role::unknown : verdict.role;
  const bool cut = verdict.cuts(Scope::writes) && verdict.is_whole_cut();
  if (role == state.role && cut == state.cut) return false;

  if (role == Role::replica) state.claim = Claim::none;
  if (role == Role::primary && state.role == Role::replica && !state.primary.empty()) {
    state.claim = nodes_.at(state.primary).down() ? Claim::rose_in_outage : Claim::rose;
  }
  state.role = role;
  state.cut = cut;
  return true;
}

std::vector<std::string> PromotionTracker::claimants() const {
  std::vector<std::string> names;
  for (const auto& [name, node] : nodes_) {
    if (node.claim == Claim::none || node.claim == Claim::upheld) continue;
    const NodeState& primary = nodes_.at(node.primary);
    const bool vacant =
        primary.role == Role::replica || (node.claim == Claim::rose_in_outage && primary.down());
    if (vacant && node.role == Role::primary) names.push_back(name);
  }
  return names;
}

void PromotionTracker::settle(const std::string& node, bool upheld) {
  const auto found = nodes_.find(node);
  if (found == nodes_.end() || found->second.claim == Claim::none) return;
  found->second.claim = upheld ? Claim::upheld : Claim::none;
}

// It keeps the lead when the old primary wakes, but not once nothing speaks for it any longer.
bool PromotionTracker::leads(const NodeState& node) const {
  return node.claim == Claim::upheld &&
         (node.role == Role::primary || nodes_.at(node.primary).down());
}

std::vector<Group> PromotionTracker::groups() const {
  std::vector<Group> groups = groups_;
  for (Group& group : groups) {
    const auto heir = std::ranges::find_if(group.replicas, [&](const Member& replica) {
      return leads(nodes_.at(replica.endpoint.name()));
    });
    if (heir == group.replicas.end()) continue;
    group.primary = *heir;
    group.replicas.erase(heir);
  }
  return groups;
}

bool was_promoted(std::string_view info) {
  // The id of the history that it continues is all zeros after a plain start.
  return info_field(info, "role") == "master" &&
         info_field(info, "master_replid2").find_first_not_of('0') != std::string_view::npos;
}

}  // namespace precog::routing
