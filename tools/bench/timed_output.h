#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "common/time.h"
#include "tools/lab/process.h"
#include "tools/lab/scratch_directory.h"

namespace precog::bench {

// Runs a program and records when each line of its output arrives through a pipe.
class TimedOutput {
 public:
  struct Line {
    Instant at;
    std::string text;
  };

  explicit TimedOutput(const std::vector<std::string>& command);

  // The first line since `since` that holds `words`, waiting for it up to `timeout`.
  std::optional<Line> find(std::string_view words, Instant since, Duration timeout = {}) const;
  std::vector<Line> lines(std::string_view words, Instant since) const;
  lab::Process& process() { return *process_; }

 private:
  lab::ScratchDirectory folder_;
  mutable std::mutex mutex_;
  mutable std::condition_variable arrived_;
  std::vector<Line> lines_;
  std::jthread reader_;
  std::optional<lab::Process> process_;  // Destroyed first, which ends the reader's input.
};

}  // namespace precog::bench
