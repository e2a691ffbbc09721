#pragma once

#include <precog/store_types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "redis/topology.h"

namespace precog::client {

class Node;

// The servers that can answer for a key.
struct Route {
  std::string name;
  const Node* primary = nullptr;  // None if no server is known, and `trouble` says why.
  std::vector<const Node*> replicas;
  std::vector<const Node*> peers;  // The other instances of a replicated cache.
  std::vector<SlotRange> slots;    // If it was discovered.
  bool in_cluster = false;
  std::string trouble;
};

// From a key to its servers. A shard's health never moves a key. Immutable.
class Router {
 public:
  Router(Arrangement arrangement, std::vector<Route> routes);
  // By the routes' own slots. `trouble` is for a key in none of them.
  Router(std::vector<Route> routes, std::string trouble);

  // In a replicated cache, any instance, at random.
  const Route& route(std::string_view key) const;
  const std::vector<Route>& routes() const { return routes_; }

 private:
  Arrangement arrangement_ = Arrangement::storage;
  std::vector<Route> routes_;
  std::vector<std::pair<std::uint64_t, std::size_t>> ring_;  // Points and their routes, sorted.
  std::vector<std::uint16_t> owners_;  // Each slot's route, or past the last for `unserved_`.
  Route unserved_;
};

}  // namespace precog::client
