#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/time.h"
#include "redis/blocking_connection.h"

// What the benchmarks share: timing, random lengths, and printing.
namespace precog::bench {

double ms_between(Instant from, Instant to);
// "median (least to greatest)"
std::string spread(const std::vector<double>& values);
void print_row(std::string_view label, std::string_view figure);

// Seeded afresh in each run, so that no figure comes from a case that the code was tuned to.
double uniform(double low, double high);
void sleep_between(double low_ms, double high_ms);
void run_script(BlockingConnection& connection, double ms);

using Parts = std::map<std::string, std::function<void()>>;
// Runs the part of this name, or prints the usage. Returns the program's exit status.
int run_part(const char* usage, const std::string& name, const Parts& parts);

}  // namespace precog::bench
