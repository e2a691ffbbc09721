#pragma once

#include <string_view>

// Logs to standard error through a bounded queue that drops its oldest lines, so that logging never
// blocks a probe.
namespace precog::log {

void info(std::string_view message);
void warn(std::string_view message);

}  // namespace precog::log
