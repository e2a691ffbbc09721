#pragma once

#include <precog/v1/verdicts.pb.h>

#include "proto/update.h"

namespace precog {

v1::Verdict to_wire(const Verdict& verdict);

// Accepts anything: values outside the contract become their harmless nearest.
Verdict from_wire(const v1::Verdict& wire);
Update from_wire(const v1::Update& wire);

}  // namespace precog
