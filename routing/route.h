#pragma once

#include <precog/gate_types.h>

#include <optional>
#include <string>
#include <vector>

#include "routing/shard_policy.h"

namespace precog::routing {

// One Redis server, as a CallStateMachine sees it. Each member answers as the ShardPolicy member of
// the same name does, and never waits. A driver adds its connections, and a lock if it needs one.
class Node {
 public:
  virtual Permit admit(const Intent& intent, Instant deadline, Hold& hold, Instant now) = 0;
  virtual std::optional<Duration> retry_after(const Intent& intent, Attempt last, int failures,
                                              Instant deadline, Instant now) = 0;
  virtual std::optional<Replica> replica(Instant now) const = 0;
  virtual bool data_lost() const = 0;
  virtual bool deposed() const = 0;

 protected:
  ~Node() = default;
};

// The servers that can answer for a key.
struct Route {
  std::string name;         // The primary's.
  Node* primary = nullptr;  // Null if no server is known, and `error` says why.
  std::vector<Node*> replicas;
  std::vector<Node*> peers;  // The other instances of a replicated cache.
  bool in_cluster = false;
  std::string error;
};

}  // namespace precog::routing
