#pragma once

#include <precog/store_types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "redis/topology.h"
#include "routing/route.h"

namespace precog::client {

using routing::Route;

// From a key to its servers. A shard's health never moves a key. Immutable.
class KeyRouter {
 public:
  KeyRouter(Arrangement arrangement, std::vector<Route> routes);
  // `slots` holds each route's slots. `error` explains the failure of a key in none of them.
  KeyRouter(std::vector<Route> routes, const std::vector<std::vector<SlotRange>>& slots,
            std::string error);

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
