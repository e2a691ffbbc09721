#pragma once

#include <precog/verdict.h>

#include <map>
#include <string>
#include <vector>

#include "redis/topology.h"

namespace precog::routing {

// Decides who leads each group. That is whom the topology names, except between a promotion and
// the topology's news of it, which can take seconds. No clock, lock or socket.
//
// That a node calls itself a primary proves little: so does an old primary that has just woken. So
// a claim needs a replica to be seen to turn primary, since its group last changed hands, and
// either while its primary is down or with that primary demoted.
class PromotionTracker {
 public:
  void follow(Topology topology);
  // Returns whether the verdict changed the node's role, or whether it is cut.
  bool note(const std::string& node, const Verdict& verdict);

  // The nodes whose claims await settle().
  std::vector<std::string> claimants() const;
  void settle(const std::string& node, bool upheld);

  // With an upheld claimant as its group's primary, and the old primary left out.
  std::vector<Group> groups() const;

 private:
  enum class Claim : std::uint8_t { none, rose, rose_in_outage, upheld };

  struct NodeState {
    std::string primary;  // Its own, in the topology; empty for a primary.
    bool failed = false;
    Role role = Role::unknown;
    bool cut = false;
    Claim claim = Claim::none;

    bool down() const { return cut || failed; }
  };

  bool leads(const NodeState& node) const;

  std::vector<Group> groups_;
  std::map<std::string, NodeState> nodes_;
};

// For a claimant under Sentinel: whether its reply to INFO shows a primary that was promoted, and
// not one that has restarted without its configuration.
bool was_promoted(std::string_view info);

}  // namespace precog::routing
