#pragma once

#include "models/learned_state.h"
#include "trace/stored_enums.h"

namespace precog::trace {

// Both add `shift` to every time, to convert between the monotonic clock and Unix time.
stored::Memory encode(const models::LearnedState& state, Duration shift = {});
models::LearnedState decode(const stored::Memory& wire, Duration shift = {});

}  // namespace precog::trace
