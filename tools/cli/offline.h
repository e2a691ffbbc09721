#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace precog::cli {

// Of `replay` and `tune`. An empty path or a deadline of zero means none was given.
struct OfflineOptions {
  std::vector<std::string> traces;
  std::string model;
  std::chrono::milliseconds deadline{};
  std::string report;

  bool json = false;

  std::string out;
  double budget = 1;
  std::uint64_t seed = 1;
};

// Each returns the exit status, or throws std::exception with a one-line message.
int run_replay(const OfflineOptions& options);
int run_tune(const OfflineOptions& options);

}  // namespace precog::cli
