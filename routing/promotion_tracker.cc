#include "routing/promotion_tracker.h"

#include <algorithm>

namespace precog::routing {

void PromotionTracker::set_topology(Topology topology) {
  groups_ = std::move(topology.groups);
  std::map<std::string, NodeState> nodes;
  const auto carry_over = [&](const Member& member, const std::string& primary) {
    const std::string name = member.endpoint.name();
    NodeState state = nodes_[name];
    if (std::exchange(state.primary, primary) != primary) state.promotion = Promotion::none;
    state.failed = member.failed;
    nodes.emplace(name, std::move(state));
  };
  for (const Group& group : groups_) carry_over(group.primary, "");
  for (const Group& group : groups_) {
    for (const Member& replica : group.replicas) carry_over(replica, group.primary.endpoint.name());
  }
  nodes_ = std::move(nodes);
}

bool PromotionTracker::observe(const std::string& node, const Verdict& verdict) {
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return false;
  NodeState& state = found->second;
  const Role role = verdict.shadow ? Role::unknown : verdict.role;
  const bool cut = verdict.cuts(Scope::writes) && verdict.is_whole_cut();
  if (role == state.role && cut == state.cut) return false;

  if (role == Role::replica) state.promotion = Promotion::none;
  if (role == Role::primary && state.role == Role::replica && !state.primary.empty()) {
    state.promotion = nodes_.at(state.primary).down() ? Promotion::seen_in_outage : Promotion::seen;
  }
  state.role = role;
  state.cut = cut;
  return true;
}

std::vector<std::string> PromotionTracker::candidates() const {
  std::vector<std::string> names;
  for (const auto& [name, node] : nodes_) {
    if (node.promotion == Promotion::none || node.promotion == Promotion::confirmed) continue;
    const NodeState& primary = nodes_.at(node.primary);
    const bool primary_is_gone = primary.role == Role::replica ||
                                 (node.promotion == Promotion::seen_in_outage && primary.down());
    if (primary_is_gone && node.role == Role::primary) names.push_back(name);
  }
  return names;
}

void PromotionTracker::confirm(const std::string& node, bool promoted) {
  const auto found = nodes_.find(node);
  if (found == nodes_.end() || found->second.promotion == Promotion::none) return;
  found->second.promotion = promoted ? Promotion::confirmed : Promotion::none;
}

// It stays the primary when the old one wakes, but only while an agent still says that it is one.
bool PromotionTracker::acts_as_primary(const NodeState& node) const {
  return node.promotion == Promotion::confirmed &&
         (node.role == Role::primary || nodes_.at(node.primary).down());
}

std::vector<Group> PromotionTracker::groups() const {
  std::vector<Group> groups = groups_;
  for (Group& group : groups) {
    const auto promoted = std::ranges::find_if(group.replicas, [&](const Member& replica) {
      return acts_as_primary(nodes_.at(replica.endpoint.name()));
    });
    if (promoted == group.replicas.end()) continue;
    group.primary = *promoted;
    group.replicas.erase(promoted);
  }
  return groups;
}

}  // namespace precog::routing
