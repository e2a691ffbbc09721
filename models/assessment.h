#pragma once

#include <precog/verdict.h>

#include <optional>
#include <span>
#include <string>

#include "common/time.h"

namespace precog::models {

// What one part of the model has to say, if anything.
using Assessment = std::optional<Verdict>;

inline constexpr Scopes all_calls{Scope::reads, Scope::writes};

// A cut of all the calls in `scopes`, for a fault that is here.
Verdict cut(Scopes scopes, std::string cause, std::string evidence);
Verdict warning(std::string cause, std::string evidence);
Verdict blind(std::string cause, std::string evidence);

// Marks a cut or a warning as speaking of a fault to come.
Verdict ahead(Verdict verdict, Duration fault_in, Duration spread);

// The policy: one verdict from many findings. First come the faults that can leave calls hanging:
// stalls, then faults of all writes, then overload, then stalls that are due. Those that fail calls
// quickly follow, and add their scopes when of the same strength. Among warnings the nearest wins.
// Ties go to the earlier finding.
Verdict merge(std::span<const Assessment* const> findings);

// For evidence: "40 ms", "2.5 s", "3 min"; "512 MB".
std::string describe(Duration duration);
std::string describe_bytes(double bytes);

}  // namespace precog::models
