#pragma once

#include <thread>
#include <vector>

#include "tools/drill/history.h"
#include "tools/drill/journal.h"
#include "tools/drill/scenario.h"

namespace precog::drill {

// Asks the shard directly, every few milliseconds and with no timeout, for each kind of call in the
// traffic. It knows nothing of any arm, and is the judge of what the shard would have done.
class Observer {
 public:
  Observer(std::uint16_t shard_port, const std::vector<Stream>& traffic, Instant start);

  std::vector<Probe> probes() const { return probes_.entries(); }

 private:
  Journal<Probe> probes_;
  std::vector<std::jthread> threads_;
};

}  // namespace precog::drill
