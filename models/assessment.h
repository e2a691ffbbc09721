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

// Merges the assessments into one verdict. Faults that can leave calls hanging have priority, in
// this order: stalls, faults of all writes, overload, forecast stalls. Cuts for faults that fail
// calls quickly come next, and their scopes are combined if they have the same fraction and are
// both present or both forecast. Among warnings, the nearest fault wins. Ties go to the earlier
// assessment.
Verdict merge(std::span<const Assessment* const> assessments);

}  // namespace precog::models
