#pragma once

#include <string>

#include "common/time.h"

// Rounded quantities for people to read, as in a verdict's evidence.
namespace precog::models {

std::string describe(Duration duration);  // "40 ms", "2.5 s", "3 min"
std::string describe_seconds(double seconds);
std::string describe_bytes(double bytes);  // "512.0 MB", "1.50 GB"
std::string describe_count(double amount);

}  // namespace precog::models
