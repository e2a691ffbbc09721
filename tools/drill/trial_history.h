#pragma once

#include <precog/verdict.h>

#include <vector>

#include "tools/drill/call.h"

namespace precog::drill {

struct Probe {
  CallKind kind = CallKind::read;
  Duration finished{};
  bool answered = false;
};

// Scripts are probed with a plain read, so that the prober adds no load.
constexpr CallKind probe_for(CallKind kind) { return runs_script(kind) ? CallKind::read : kind; }

struct Overload {
  Interval during;
  double capacity = 0;  // Scripts a second.
};

struct TimedVerdict {
  Duration at{};
  Verdict verdict;
};

// Everything that happened to one strategy in one trial. Each list is in order of time.
struct TrialHistory {
  Duration length{};

  // Ground truth, from the injector and the prober.
  std::vector<Interval> faults;
  std::optional<Overload> overload;  // It is among the faults too.
  std::vector<Probe> probes;

  std::vector<CallRecord> records;
  std::vector<Duration> fallback_arrivals;
  std::vector<TimedVerdict> verdicts;  // Reported, but never used to score a call.
};

}  // namespace precog::drill
