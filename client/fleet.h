#pragma once

#include <precog/gate.h>
#include <precog/store_types.h>

#include <deque>
#include <map>

#include "client/node.h"
#include "client/router.h"

namespace precog::client {

// A store's servers: their pools, their gates and the routes to them.
class Fleet {
 public:
  explicit Fleet(const StoreOptions& options);

  Gate& gate() { return gate_; }
  const Router& router() const { return router_; }
  const std::deque<Node>& nodes() const { return nodes_; }

 private:
  GateOptions gate_options(GateOptions options);
  std::vector<Route> make_routes(const StoreOptions& options);

  std::map<std::string, Pool> pools_;  // Before the gate, whose thread uses them.
  Gate gate_;
  std::deque<Node> nodes_;
  Router router_;
};

}  // namespace precog::client
