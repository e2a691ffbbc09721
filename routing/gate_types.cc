#include <precog/gate_types.h>

#include <algorithm>
#include <array>

#include "common/text.h"

namespace precog {

std::string_view name(Reason reason) {
  return std::array{"none",    "cut",        "shed",        "ramp",      "breaker",     "queue",
                    "timeout", "connection", "unavailable", "resyncing", "second_store"}
      .at(static_cast<std::size_t>(reason));
}

// OOM is absent: a breaker would also stop the deletes and consumers that free the memory.
Attempt attempt_of_error(std::string_view error) {
  constexpr std::array refusals{"LOADING",    "BUSY",       "MISCONF",    "READONLY",
                                "NOREPLICAS", "MASTERDOWN", "CLUSTERDOWN"};
  const bool refused = std::ranges::count(refusals, split_once(error, ' ').first) > 0;
  return refused ? Attempt::not_run : Attempt::answered;
}

}  // namespace precog
