#pragma once

#include <precog/verdict.h>

#include <optional>
#include <span>
#include <string>

#include "common/time.h"
#include "models/quantity_text.h"

namespace precog::models {

// The verdict that one part of the model proposes, if it sees anything to report.
using Assessment = std::optional<Verdict>;

inline constexpr Scopes all_calls{Scope::reads, Scope::writes};

// A cut of all the calls in `scopes`, for a fault that has already begun.
Verdict cut(Scopes scopes, std::string cause, std::string evidence);
Verdict warning(std::string cause, std::string evidence);
Verdict blind(std::string cause, std::string evidence);

// Turns a cut or a warning into a forecast of a fault that is `fault_in` away. `spread` is one
// standard deviation of that time.
Verdict as_forecast(Verdict verdict, Duration fault_in, Duration spread);

// Merges the assessments into one verdict, which takes its cause from the first in priority. Faults
// that can leave calls hanging come first, in this order: stalls, faults of all writes, overload,
// forecast stalls. Cuts for faults that fail calls quickly come next. Among warnings, the nearest
// fault wins. Ties go to the earlier assessment.
//
// No cut hides another. One with the same fraction and forecast flag as the first adds its scopes,
// and any other goes to `other_cuts`.
Verdict merge(std::span<const Assessment* const> assessments);

}  // namespace precog::models
