#pragma once

#include <sys/types.h>

#include "common/descriptor.h"
#include "common/time.h"
#include "models/sample.h"

namespace precog {

// The server's process, when it is on this machine. The PID in INFO may belong to another namespace
// or host, so it is trusted only once that process's CPU clock has kept step with the CPU time that
// INFO reports. That check needs no privilege.
class LocalProcess {
 public:
  // Call the first just before sending INFO, and the second with the figures in its reply.
  void before_info();
  void after_info(std::optional<pid_t> pid, std::optional<Duration> cpu_time);
  void forget() { *this = {}; }

  std::optional<pid_t> pid() const;
  // Cheap, and never blocks behind a fork. Its counts run from the start of the process. It has
  // I/O counts only for root or the server's own user, and only if the server has no I/O threads.
  std::optional<models::MainThread> read_main_thread() const;

 private:
  std::optional<Duration> read_cpu_clock() const;
  void open_io_counts();

  std::optional<pid_t> reported_pid_;
  int agreements_ = 0;
  int infos_since_thread_check_ = 0;
  std::optional<Duration> clock_before_;
  std::optional<Duration> reported_cpu_time_;
  // Open files stay bound to their process, even if its PID is used again.
  Descriptor stat_;
  Descriptor schedstat_;
  Descriptor io_;
};

// From the text of a thread's stat, schedstat and io files; the last two may be empty.
std::optional<models::MainThread> parse_main_thread(std::string_view stat,
                                                    std::string_view schedstat,
                                                    std::string_view io);

}  // namespace precog
