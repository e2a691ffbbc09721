#pragma once

#include <precog/verdict.h>

#include <chrono>
#include <string>

#include "common/time.h"

namespace precog::test {

// Simulated time.
inline Instant at(Duration elapsed) { return Instant{1h + elapsed}; }

inline Verdict cut(Scopes scopes = {Scope::reads, Scope::writes}, double fraction = 1) {
  return {.state = State::cut, .scopes = scopes, .fraction = fraction, .lease = max_lease};
}

inline Verdict forecast(Scopes scopes = {Scope::reads, Scope::writes}) {
  Verdict verdict = cut(scopes);
  verdict.forecast = true;
  return verdict;
}

inline Verdict ok() { return {.state = State::ok}; }

inline Verdict as(Role role, Verdict verdict = ok()) {
  verdict.role = role;
  return verdict;
}

inline Verdict about(const std::string& shard, Verdict verdict, std::uint64_t sequence = 0) {
  verdict.shard = shard;
  verdict.sequence = sequence;
  return verdict;
}

}  // namespace precog::test
