#include <precog/result.h>

#include <array>
#include <utility>

namespace precog {

std::string_view name(Reason reason) {
  return std::array{"none",    "cut",        "shed",        "ramp",      "breaker",     "queue",
                    "timeout", "connection", "unavailable", "resyncing", "second_store"}
      .at(std::to_underlying(reason));
}

std::string_view name(Result::Status status) {
  return std::array{"ok", "no_such_key", "error", "not_sent", "unknown"}.at(
      std::to_underlying(status));
}

std::string_view name(Result::Source source) {
  return std::array{"none", "primary", "replica", "second_store", "origin"}.at(
      std::to_underlying(source));
}

}  // namespace precog
