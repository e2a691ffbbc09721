#pragma once

#include <precog/verdict.h>

#include <map>
#include <string>
#include <vector>

#include "redis/topology.h"

namespace precog::routing {

// Decides which node is each group's primary. That is the one that the topology names, except in
// the seconds between a promotion and the topology's report of it.
//
// A node that calls itself a primary proves little, since an old primary that has just woken does
// so too. A promotion counts only if a replica was seen to turn primary after the group's last
// failover, and its own primary was down at the time or has since become a replica.
class PromotionTracker {
 public:
  void set_topology(Topology topology);
  // Returns whether the verdict changed the node's role, or whether its writes are cut.
  bool observe(const std::string& node, const Verdict& verdict);

  // The nodes that seem to have been promoted. Each awaits confirm().
  std::vector<std::string> candidates() const;
  void confirm(const std::string& node, bool promoted);

  // A node whose promotion is confirmed is its group's primary here, and the old one is left out.
  std::vector<Group> groups() const;

 private:
  enum class Promotion : std::uint8_t { none, seen, seen_in_outage, confirmed };

  struct NodeState {
    std::string primary;  // The one that the topology gives it; empty if it is a primary there.
    bool failed = false;
    Role role = Role::unknown;
    bool cut = false;
    Promotion promotion = Promotion::none;

    bool down() const { return cut || failed; }
  };

  bool acts_as_primary(const NodeState& node) const;

  std::vector<Group> groups_;
  std::map<std::string, NodeState> nodes_;
};

}  // namespace precog::routing
