#include "models/assessment.h"

#include <algorithm>
#include <tuple>

namespace precog::models {
namespace {

using std::chrono::milliseconds;

auto rank(const Verdict& verdict) {
  const bool is_cut = verdict.state == State::cut;
  const bool stops_all_writes = verdict.is_whole_cut() && verdict.scopes.has(Scope::writes);
  return std::tuple{verdict.state == State::blind,
                    is_cut,
                    stops_all_writes,
                    verdict.scopes.has(Scope::reads),
                    is_cut && !verdict.forecast,
                    verdict.state == State::warn,
                    is_cut ? 0ms : -verdict.fault_in.value_or(0ms)};
}

// Whether `cut` turns away every call of this scope that `other` would.
bool subsumes(const auto& cut, const Verdict& other, Scope scope) {
  return cut.scopes.covers(scope) && cut.fraction >= other.fraction &&
         (!cut.forecast || other.forecast);
}

// Adds whatever `cut` turns away and `merged` does not.
void add_cut(Verdict& merged, const Verdict& cut) {
  Scopes missing;
  for (const Scope scope : all_scopes) {
    const auto subsumed_by = [&](const auto& each) { return subsumes(each, cut, scope); };
    if (cut.scopes.has(scope) && !subsumed_by(merged) &&
        std::ranges::none_of(merged.other_cuts, subsumed_by)) {
      missing |= {scope};
    }
  }
  if (missing.empty()) return;
  if (cut.fraction == merged.fraction && cut.forecast == merged.forecast) {
    merged.scopes |= missing;
  } else {
    merged.other_cuts.push_back({missing, cut.fraction, cut.cause, cut.forecast});
  }
}

}  // namespace

Verdict cut(Scopes scopes, std::string cause, std::string evidence) {
  return {.state = State::cut,
          .scopes = scopes,
          .fraction = 1,
          .cause = std::move(cause),
          .evidence = std::move(evidence),
          .risk = 1};
}

Verdict warning(std::string cause, std::string evidence) {
  return {.state = State::warn,
          .cause = std::move(cause),
          .forecast = true,
          .evidence = std::move(evidence)};
}

Verdict blind(std::string cause, std::string evidence) {
  return {.state = State::blind, .cause = std::move(cause), .evidence = std::move(evidence)};
}

Verdict as_forecast(Verdict verdict, Duration fault_in, Duration spread) {
  verdict.forecast = true;
  verdict.risk = 0;  // A call sent now is still served.
  verdict.fault_in = std::chrono::round<milliseconds>(std::max(fault_in, Duration{}));
  verdict.fault_in_spread = std::chrono::round<milliseconds>(spread);
  return verdict;
}

Verdict merge(std::span<const Assessment* const> assessments) {
  const Verdict* first = nullptr;
  for (const Assessment* assessment : assessments) {
    if (*assessment && (first == nullptr || rank(**assessment) > rank(*first))) {
      first = &**assessment;
    }
  }
  if (first == nullptr) return {.state = State::ok};
  Verdict merged = *first;
  if (merged.state != State::cut) return merged;
  for (const Assessment* assessment : assessments) {
    if (*assessment && (*assessment)->state == State::cut) add_cut(merged, **assessment);
  }
  return merged;
}

}  // namespace precog::models
