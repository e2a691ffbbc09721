#include <precog/verdict.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

namespace precog {

bool same_headline(const Verdict& a, const Verdict& b) {
  const auto same = [](const auto& x, const auto& y) {
    return x.scopes == y.scopes && x.cause == y.cause;
  };
  return a.state == b.state && same(a, b) && std::ranges::equal(a.other_cuts, b.other_cuts, same);
}

std::string_view name(State state) {
  return std::array{"ok", "warn", "cut", "blind"}.at(std::to_underlying(state));
}

std::string_view name(Role role) {
  return std::array{"unknown", "primary", "replica"}.at(std::to_underlying(role));
}

std::string_view name(Scope scope) {
  return std::array{"reads", "writes", "growth", "connects"}.at(std::to_underlying(scope));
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
  if (verdict.fraction < 1) text += std::format(" {}% of", std::lround(100 * verdict.fraction));
  if (!verdict.scopes.empty()) text += ' ';
  return text.append_range(names(verdict.scopes) | std::views::join_with(','));
}

std::string summary(const Verdict& verdict) {
  if (verdict.cause.empty()) return headline(verdict);
  auto text = std::format("{} ({}): {}", headline(verdict), verdict.cause, verdict.evidence);
  for (const OtherCut& cut : verdict.other_cuts) {
    const Verdict alone{.state = State::cut,
                        .scopes = cut.scopes,
                        .fraction = cut.fraction,
                        .shadow = verdict.shadow};
    text += std::format("; also {} ({})", headline(alone), cut.cause);
  }
  return text;
}

}  // namespace precog
