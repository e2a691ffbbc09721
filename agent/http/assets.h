#pragma once

#include <span>
#include <string_view>

namespace precog::agent {

struct Asset {
  std::string_view name;
  std::string_view content;
};

// The files of agent/http/page, which the build puts into the program.
std::span<const Asset> page_assets();

}  // namespace precog::agent
