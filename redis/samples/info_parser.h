#pragma once

#include <sys/types.h>

#include <string_view>

#include "models/sample.h"

namespace precog {

struct ParsedInfo {
  models::Info info;
  std::optional<pid_t> pid;
  std::optional<Duration> cpu_time;
};

// A line that cannot be read loses that line only.
ParsedInfo parse_info(std::string_view text);

}  // namespace precog
