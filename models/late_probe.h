#pragma once

#include <array>

#include "models/parameters.h"
#include "models/sample.h"

namespace precog::models {

// Interprets the samples of one late probe. It divides the probe's age into queueing, while the
// main thread was serving other clients, and stalls, in which it served none.
//
// The thread's I/O counts show which it was. Without them, a queue and one long command look alike
// while they last. But a queue builds up over several probes and a stall comes unannounced, so a
// wait counts as queueing while it is in line with those of the late probes just before it.
class LateProbe {
 public:
  struct Stall {
    StallKind kind = StallKind::unknown;
    Duration length{};
  };

  // What the probes since the last punctual one say of the server's queue.
  struct Backlog {
    Duration recent_wait{};
    Duration longest_next_wait{};
    // The main thread slept through one of them, as it does while the queue is at an I/O thread.
    bool slept = false;
  };

  LateProbe() = default;
  explicit LateProbe(const Backlog& backlog) : backlog_{backlog} {}

  void observe(const ProbePending& pending);
  void finish(Duration delay);

  Duration age() const { return age_; }
  Duration queueing() const { return age_ - longest_.length; }
  const Stall& current() const { return current_; }
  const Stall& longest() const { return longest_; }
  // Whether the server may be serving others, and there are no I/O counts to tell.
  bool ambiguous() const;
  bool exiting() const { return last_ && last_->state == ThreadState::exiting; }

  // Whether the delay is known to be the server's, and not a problem of the probe's own socket.
  bool confirmed() const;

  // For the next probe, if that is late too. Call it after finish(). A wait of `limit` or more is
  // not taken for a queue, so that a second long stall is cut as early as the first.
  Backlog backlog(Duration limit) const;

 private:
  bool has_io_counts() const { return last_ && last_->io_calls; }
  StallKind classify(const MainThread& thread) const;
  void extend(Duration age);

  Backlog backlog_;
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
