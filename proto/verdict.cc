#include <precog/verdict.h>

#include <cmath>
#include <utility>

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

std::string headline(const Verdict& verdict) {
  std::string text{name(verdict.state)};
  if (verdict.state != State::cut) return text;
  if (verdict.shadow) text = "would cut";
  if (verdict.fraction < 1)
    text += " " + std::to_string(std::lround(100 * verdict.fraction)) + "% of";
  char separator = ' ';
  for (const auto scope : names(verdict.scopes)) {
    text += std::exchange(separator, ',');
    text += scope;
  }
  return text;
}

std::string summary(const Verdict& verdict) {
  if (verdict.cause.empty()) return headline(verdict);
  return headline(verdict) + " (" + verdict.cause + "): " + verdict.evidence;
}

}  // namespace precog
