#include <precog/store_types.h>

#include <array>

namespace precog {

std::string_view name(Result::Status status) {
  return std::array{"ok", "no_such_key", "error", "not_sent", "unknown"}.at(
      static_cast<std::size_t>(status));
}

std::string_view name(Result::Source source) {
  return std::array{"none", "primary", "replica", "second_store", "origin"}.at(
      static_cast<std::size_t>(source));
}

}  // namespace precog
