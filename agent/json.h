#pragma once

#include <nlohmann/json.hpp>
#include <string>

// The library is slow to compile, so include this from source files only.
namespace precog::agent {

using Json = nlohmann::json;

// On one line. NaN and infinity become null, and invalid UTF-8 becomes U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace precog::agent
