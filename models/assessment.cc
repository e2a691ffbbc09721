#include "models/assessment.h"

#include <format>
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

Verdict ahead(Verdict verdict, Duration fault_in, Duration spread) {
  verdict.forecast = true;
  verdict.risk = 0;  // A call sent now is still served.
  verdict.fault_in = std::chrono::round<milliseconds>(std::max(fault_in, Duration{}));
  verdict.fault_in_spread = std::chrono::round<milliseconds>(spread);
  return verdict;
}

Verdict merge(std::span<const Assessment* const> findings) {
  const Verdict* first = nullptr;
  for (const Assessment* finding : findings) {
    if (*finding && (first == nullptr || rank(**finding) > rank(*first))) first = &**finding;
  }
  if (first == nullptr) return {.state = State::ok};
  Verdict merged = *first;
  if (merged.state != State::cut || merged.scopes.has(Scope::reads)) return merged;
  for (const Assessment* finding : findings) {
    const bool as_strong = *finding && (*finding)->fraction == merged.fraction &&
                           (*finding)->forecast == merged.forecast;
    if (as_strong) merged.scopes |= (*finding)->scopes;
  }
  return merged;
}

std::string describe(Duration duration) {
  const double seconds = to_seconds(duration);
  if (duration < 1s) return std::format("{:.0f} ms", seconds * 1000);
  if (duration < 10s) return std::format("{:.1f} s", seconds);
  if (duration < 2min) return std::format("{:.0f} s", seconds);
  if (duration < 2h) return std::format("{:.0f} min", seconds / 60);
  return std::format("{:.1f} h", seconds / 3600);
}

std::string describe_bytes(double bytes) {
  constexpr double megabyte = 1 << 20;
  if (bytes < 1024 * megabyte) return std::format("{:.1f} MB", bytes / megabyte);
  return std::format("{:.2f} GB", bytes / megabyte / 1024);
}

}  // namespace precog::models
