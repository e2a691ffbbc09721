#pragma once

#include <array>

#include "models/parameters.h"
#include "models/sample.h"

namespace precog::models {

// Interprets the samples of one late probe. It divides the probe's age into queueing, while the
// main thread was serving other clients, and stalls, in which it served none.
class LateProbe {
 public:
  struct Stall {
    StallKind kind = StallKind::unknown;
    Duration length{};
  };

  void observe(const ProbePending& pending);
  void finish(Duration delay);

  Duration age() const { return age_; }
  Duration queueing() const { return age_ - longest_.length; }
  const Stall& current() const { return current_; }
  const Stall& longest() const { return longest_; }
  // Whether a queue cannot be told from a stall, because /proc gives no I/O counts.
  bool ambiguous() const {
    return current_.kind != StallKind::stopped && !(last_ && last_->io_calls);
  }
  bool exiting() const { return last_ && last_->state == ThreadState::exiting; }

  // Whether the delay is known to be the server's, and not a problem of the probe's own socket.
  bool confirmed() const;

 private:
  StallKind classify(const MainThread& thread) const;
  void extend(Duration age);

  Duration age_{};
  Stall current_;
  Stall longest_;
  bool second_connection_silent_ = false;
  std::optional<MainThread> last_;

  // These describe the current stall.
  Duration began_at_age_{};
  Duration first_read_at_age_{};
  Duration first_cpu_time_{};
  std::array<Duration, 3> time_in_state_{};  // Runnable, sleeping, disk wait.
};

}  // namespace precog::models
