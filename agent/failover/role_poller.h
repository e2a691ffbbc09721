#pragma once

#include <precog/verdict.h>

#include <functional>
#include <thread>

#include "net/wakeup.h"
#include "redis/connection.h"

namespace precog::agent {

// Asks one server for its role, its lineage and, in a Cluster, its term, ten times a second on a
// thread of its own. The destructor is prompt.
class RolePoller {
 public:
  // Called on that thread. The verdict is blind if the server did not answer.
  using Listener = std::function<void(const Verdict&)>;

  // Throws std::system_error if the process is out of descriptors or threads.
  RolePoller(std::string shard, ConnectionSettings settings, Listener listener);

 private:
  void run(const std::stop_token& stop) const;

  const std::string shard_;
  const ConnectionSettings settings_;
  const Listener listener_;
  Wakeup interrupt_;
  std::jthread thread_;  // Last, because it uses the rest.
};

}  // namespace precog::agent
