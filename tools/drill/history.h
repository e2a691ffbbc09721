#pragma once

#include <precog/verdict.h>

#include <vector>

#include "tools/drill/call.h"

namespace precog::drill {

struct Probe {
  Kind kind = Kind::read;
  Duration finished{};
  bool answered = false;
};

// Scripts are judged by a plain read, so that the observer adds no load.
constexpr Kind probe_for(Kind kind) { return runs_script(kind) ? Kind::read : kind; }

struct Overload {
  Interval during;
  double capacity = 0;  // Scripts a second.
};

struct Announcement {
  Duration at{};
  Verdict verdict;
};

// All that happened to one arm in one trial. Each list is in order of time.
struct History {
  Duration length{};

  // Ground truth, from the injector and the observer.
  std::vector<Interval> faults;
  std::optional<Overload> overload;  // It is among the faults too.
  std::vector<Probe> probes;

  std::vector<Record> records;
  std::vector<Duration> fallback_arrivals;
  std::vector<Announcement> announcements;  // Reported, and never used to judge a call.
};

}  // namespace precog::drill
