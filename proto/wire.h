#pragma once

#include <precog/v1/verdicts.pb.h>

#include "proto/update.h"

namespace precog {

v1::Verdict to_wire(const Verdict& verdict);

// These never fail: a value outside the contract becomes the nearest harmless one.
Verdict from_wire(const v1::Verdict& wire);
Update from_wire(const v1::Update& wire);

}  // namespace precog
