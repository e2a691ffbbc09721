#pragma once

#include <vector>

#include "tools/lab/process.h"

// What a process uses.
namespace precog::bench {

double resident_megabytes(pid_t pid);
std::ptrdiff_t open_descriptors(pid_t pid);
// Percent of one core, for each process, over the same period.
std::vector<double> cpu_shares(const std::vector<lab::Process*>& processes,
                               std::chrono::seconds period = std::chrono::seconds{5});

}  // namespace precog::bench
