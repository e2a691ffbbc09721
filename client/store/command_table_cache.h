#pragma once

#include <precog/command_table.h>

#include <atomic>

#include "client/store/server_registry.h"
#include "client/store/single_flight.h"

namespace precog::client {

// Fetches the command table from any of the servers, when a command first needs it. Thread-safe.
class CommandTableCache {
 public:
  explicit CommandTableCache(ServerRegistry& registry) : registry_{registry} {}

  CommandTraits find(Command command) const {
    return (fetched() ? *from_server_ : built_in_).find(command);
  }
  bool fetched() const { return fetched_.load(std::memory_order_acquire); }
  // Leaves some of `budget` for the call itself. The result says why it failed, if it did.
  Result fetch(const routing::TimeBudget& budget);

 private:
  ServerRegistry& registry_;
  const CommandTable built_in_;
  std::optional<CommandTable> from_server_;  // Written once, before `fetched_`.
  std::atomic<bool> fetched_{false};
  SingleFlight fetches_;
};

}  // namespace precog::client
