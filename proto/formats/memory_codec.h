#pragma once

#include <precog/v1/stored.pb.h>

#include "models/memory.h"

namespace precog::formats {

// Each adds `shift` to every time, to move the memory to another clock.
v1::stored::Memory encode(const models::Memory& memory, models::Duration shift = {});
models::Memory decode(const v1::stored::Memory& wire, models::Duration shift = {});

}  // namespace precog::formats
