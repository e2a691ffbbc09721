#pragma once

#include "common/clock.h"
#include "tools/bench/timed_output.h"
#include "tools/lab/reserved_port.h"

namespace precog::bench {

inline constexpr std::string_view is_ok = R"("state":"ok")";
inline constexpr std::string_view is_warn = R"("state":"warn")";
inline constexpr std::string_view is_cut = R"("state":"cut")";

// Runs `precog agent` and `precog watch --json`. The constructor returns once a shard is ok.
class AgentFixture {
 public:
  // Hiding /proc puts the agent in a PID namespace of its own, with unshare(1).
  explicit AgentFixture(const std::vector<std::string>& shards, bool hide_proc = false,
                        const std::string& deadline = "100ms");

  // Milliseconds from `since` to the first line with `words`; infinite if none comes in 5 s.
  double delay(std::string_view words, Instant since) const;

  Instant started = clock_now();
  lab::ReservedPort port;
  lab::Process agent;
  TimedOutput watch;
};

}  // namespace precog::bench
