#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "net/wakeup.h"
#include "redis/connection.h"

namespace precog::agent {

// Asks each Sentinel of a set once, on a thread of its own, whether it is promoting a replica. Only
// the one that leads a failover knows, and it announces the result about a second after the
// promotion. The destructor is prompt.
class NomineeQuery {
 public:
  // Called once, on that thread, with the replica's name if there is one.
  using Listener = std::function<void(const std::optional<std::string>&)>;

  // `logins` are for one Sentinel, in the order to try them, and the others are found through it.
  // Throws std::system_error if the process is out of descriptors or threads.
  NomineeQuery(std::string set, std::vector<ConnectionSettings> logins, Listener listener);

 private:
  std::optional<std::string> ask_all(ConnectionSettings login) const;
  std::optional<Reply> ask(const ConnectionSettings& sentinel, std::string_view list) const;

  const std::string set_;
  Wakeup interrupt_;
  std::jthread thread_;  // Last, because it uses the rest.
};

}  // namespace precog::agent
