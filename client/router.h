#pragma once

#include <precog/store_types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace precog::client {

class Node;

// The servers that can answer for a key.
struct Route {
  std::string name;
  const Node* primary = nullptr;
  std::vector<const Node*> replicas;
  std::vector<const Node*> peers;  // The other instances of a replicated cache.
};

// As in Redis Cluster: only a key's first non-empty {tag} counts, if it has one.
std::uint16_t hash_slot(std::string_view key);

// From a key to its servers. A shard's health never moves a key. Immutable.
class Router {
 public:
  Router(Arrangement arrangement, std::vector<Route> routes);

  // In a replicated cache, any instance, at random.
  const Route& route(std::string_view key) const;
  const std::vector<Route>& routes() const { return routes_; }
  // Whether it matters which key a command has.
  bool partitioned() const {
    return routes_.size() > 1 && arrangement_ != Arrangement::replicated_cache;
  }

 private:
  Arrangement arrangement_;
  std::vector<Route> routes_;
  std::vector<std::pair<std::uint64_t, std::size_t>> ring_;  // Points and their routes, sorted.
};

}  // namespace precog::client
