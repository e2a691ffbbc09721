#include <precog/verdict.h>

namespace precog {

std::string_view name(State state) {
  return std::array{"ok", "warn", "cut", "blind"}.at(static_cast<std::size_t>(state));
}

std::string_view name(Role role) {
  return std::array{"unknown", "primary", "replica"}.at(static_cast<std::size_t>(role));
}

std::string_view name(Scope scope) {
  return std::array{"reads", "writes", "growth", "connects"}.at(static_cast<std::size_t>(scope));
}

std::vector<std::string_view> names(Scopes scopes) {
  std::vector<std::string_view> result;
  for (const Scope scope : all_scopes) {
    if (scopes.has(scope)) result.push_back(name(scope));
  }
  return result;
}

}  // namespace precog
