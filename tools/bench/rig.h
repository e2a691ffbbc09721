#pragma once

#include <functional>
#include <map>
#include <random>

#include "common/clock.h"
#include "common/numbers.h"
#include "tools/bench/line_feed.h"
#include "tools/bench/usage.h"
#include "tools/lab/redis_server.h"

namespace precog::bench {

inline constexpr std::string_view is_ok = R"("state":"ok")";
inline constexpr std::string_view is_warn = R"("state":"warn")";
inline constexpr std::string_view is_cut = R"("state":"cut")";

// `precog agent` and `precog watch --json`, once the shards are ok.
class Rig {
 public:
  // Hiding /proc puts the agent in a PID namespace of its own, with unshare(1).
  explicit Rig(const std::vector<std::string>& shards, bool hide_proc = false,
               const std::string& deadline = "100ms");

  // Milliseconds from `since` to the first line with `words`; infinite if none comes in 5 s.
  double delay(std::string_view words, Instant since) const;

  Instant started = clock_now();
  lab::ReservedPort port;
  lab::Process agent;
  LineFeed watch;
};

double ms_between(Instant from, Instant to);
// "median (least to greatest)"
std::string spread(const std::vector<double>& values);
void print_row(std::string_view label, std::string_view figure);

// Seeded afresh in each run, so that no figure is of a case that was tuned to.
double uniform(double low, double high);
void sleep_between(double low_ms, double high_ms);
void run_script(BlockingConnection& connection, double ms);

using Parts = std::map<std::string, std::function<void()>>;
// Returns the program's exit status.
int run_part(const char* usage, const std::string& name, const Parts& parts);

// The benchmarks of the agent. Each prints its rows.
void detect();
void race();
void cost();
void calm(std::chrono::seconds duration);
void soak(std::chrono::seconds duration);
void doctor();
void exhaust();
void anticipate();
void foresee_forks();

}  // namespace precog::bench
