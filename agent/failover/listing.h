#pragma once

#include <precog/verdict.h>

#include <format>
#include <string>

#include "redis/topology.h"

namespace precog::agent {

// What Sentinel or a Cluster says of the set that a server belongs to.
struct Listing {
  std::string primary;  // A shard's name, which may be the server's own.
  Term term;            // That primary's.
  bool in_cluster = false;

  bool operator==(const Listing&) const = default;
};

// A Cluster's group is named after its present primary, so only its slots outlast a failover.
inline Term term_of(const Group& group) {
  if (group.slots.empty()) return {group.name, group.epoch};
  int count = 0;
  for (const SlotRange& range : group.slots) count += range.last - range.first + 1;
  return {std::format("{} slots from {}", count, group.slots.front().first), group.epoch};
}

}  // namespace precog::agent
