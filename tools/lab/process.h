#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace precog::lab {

// A child process that cannot outlive its owner: it is killed, with its own children, when this is
// destroyed, and by the kernel when the thread that started it ends, however that happens.
class Process {
 public:
  struct Options {
    std::filesystem::path output = "/dev/null";  // Standard output is appended to this.
    std::filesystem::path errors;                // Standard error; empty means `output`.
    std::vector<std::string> environment;        // NAME=value, added to this process's.
  };

  // The program is looked up on PATH. Throws std::runtime_error if it cannot be started.
  Process(const std::vector<std::string>& command, const Options& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  // Returns once it has stopped. SIGCONT resumes it.
  void freeze() const;

  // The exit status, or 128 plus the signal that ended it; nothing if it still runs at `timeout`.
  std::optional<int> wait(std::chrono::milliseconds timeout);

  // CPU time of all its threads so far.
  std::chrono::nanoseconds cpu_time() const;

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
};

// Raises the limit on open files for this process and its children. It stops at 16,384, because
// HAProxy sizes its tables by the limit.
void allow_many_descriptors();

// HAProxy's path. Debian installs it outside an ordinary user's PATH.
std::string haproxy_program();

// The path of one of precog's programs, which are built and installed side by side.
std::string sibling_program(const std::string& name);

}  // namespace precog::lab
