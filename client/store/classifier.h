#pragma once

#include <precog/command_table.h>

#include <atomic>

#include "client/store/coalescer.h"
#include "client/store/fleet.h"

namespace precog::client {

// Fetches the command table from any of the servers, when a command first needs it. Thread-safe.
class Classifier {
 public:
  explicit Classifier(Fleet& fleet) : fleet_{fleet} {}

  CommandTraits find(Command command) const {
    return (fetched() ? *servers_ : built_in_).find(command);
  }
  bool fetched() const { return fetched_.load(std::memory_order_acquire); }
  // Leaves some of `allowance` for the call itself. The result says why it failed, if it did.
  Result fetch(const routing::TimeBudget& budget);

 private:
  Fleet& fleet_;
  const CommandTable built_in_;
  std::optional<CommandTable> servers_;  // Written once, before `fetched_`.
  std::atomic<bool> fetched_{false};
  Coalescer fetches_;
};

}  // namespace precog::client
