#pragma once

#include <string_view>

// To standard error, through a bounded queue that drops the oldest: logging never blocks a probe.
namespace precog::log {

void info(std::string_view message);
void warn(std::string_view message);

}  // namespace precog::log
