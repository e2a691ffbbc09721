#pragma once

#include <array>

#include "models/parameters.h"
#include "models/sample.h"

namespace precog::models {

// Reads the evidence on one late probe. Its age splits into queueing, while the main thread kept
// serving others, and stalls: the stretches in which it served nobody.
class LateProbe {
 public:
  struct Stall {
    StallKind kind = StallKind::unknown;
    Duration length{};
  };

  void observe(const ProbePending& silence);
  void finish(Duration delay);

  Duration age() const { return age_; }
  Duration queueing() const { return age_ - longest_.length; }
  const Stall& current() const { return current_; }
  const Stall& longest() const { return longest_; }
  // Whether a queue and a stall look the same, for want of /proc.
  bool ambiguous() const {
    return current_.kind != StallKind::stopped && !(last_ && last_->io_calls);
  }
  bool exiting() const { return last_ && last_->state == ThreadState::exiting; }

  // Whether the server is to blame, and not the probe's own socket.
  bool confirmed() const;

 private:
  StallKind classify(const MainThread& thread) const;
  void extend(Duration age);

  Duration age_{};
  Stall current_;
  Stall longest_;
  bool witnessed_ = false;
  std::optional<MainThread> last_;

  // Of the current stall.
  Duration began_at_age_{};
  Duration first_read_at_age_{};
  Duration first_cpu_time_{};
  std::array<Duration, 3> time_in_state_{};  // Runnable, sleeping, disk wait.
};

}  // namespace precog::models
