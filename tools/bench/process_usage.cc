#include "tools/bench/process_usage.h"

#include <format>
#include <thread>

#include "host/proc_files.h"

namespace precog::bench {

double resident_megabytes(pid_t pid) {
  const auto status = read_file(std::format("/proc/{}/smaps_rollup", pid));
  return static_cast<double>(labelled_number(status.value(), "Rss:").value()) / 1024;
}

std::ptrdiff_t open_descriptors(pid_t pid) {
  return std::distance(std::filesystem::directory_iterator{std::format("/proc/{}/fd", pid)}, {});
}

std::vector<double> cpu_shares(const std::vector<lab::Process*>& processes,
                               std::chrono::seconds period) {
  std::vector<double> shares(processes.size());
  for (const double sign : {-1, 1}) {
    for (std::size_t i = 0; i < shares.size(); ++i)
      shares[i] += sign * 100 * processes[i]->cpu_time() / period;
    if (sign < 0) std::this_thread::sleep_for(period);
  }
  return shares;
}

}  // namespace precog::bench
