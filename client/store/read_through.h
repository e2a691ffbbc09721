#pragma once

#include <precog/result.h>

#include "common/clock.h"
#include "routing/time_budget.h"

// For the layers that load a value from elsewhere when Redis lacks it.
namespace precog::client {

inline Reply reply_of(std::optional<std::string> value) {
  if (!value) return {};
  return {.type = Reply::Type::string, .text = *std::move(value)};
}

// The time allowed for copying a loaded value into Redis. The caller's answer is ready by then, and
// should not wait long.
inline routing::TimeBudget time_to_fill(Instant deadline) {
  const auto now = clock_now();
  return {now, now + (deadline - now) / 4};
}

// Gives a loaded value the reason why the primary did not serve it.
inline Result with_reason(Result loaded, Reason reason) {
  if (loaded.answered()) loaded.reason = reason;
  return loaded;
}

}  // namespace precog::client
