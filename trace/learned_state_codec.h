#pragma once

#include <precog/v1/stored.pb.h>

#include "models/learned_state.h"

namespace precog::trace {

// Each adds `shift` to every time, to move the memory to another clock.
v1::stored::Memory encode(const models::LearnedState& memory, Duration shift = {});
models::LearnedState decode(const v1::stored::Memory& wire, Duration shift = {});

}  // namespace precog::trace
