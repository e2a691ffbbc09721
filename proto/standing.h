#pragma once

#include <precog/verdict.h>

#include "proto/control.h"

namespace precog {

// A verdict's state as it is shown to people, from best to worst. A cut that nobody enforces, and
// one that an operator ordered, must not pass for a shard that is failing its callers.
enum class Standing : std::uint8_t { ok, drained, warn, blind, would_cut, cut };

inline constexpr std::array standing_names{"ok", "drained", "warn", "blind", "would_cut", "cut"};
inline constexpr std::size_t standing_count = standing_names.size();

inline std::size_t index_of(Standing standing) { return static_cast<std::size_t>(standing); }
inline const char* name(Standing standing) { return standing_names.at(index_of(standing)); }

inline bool is_drain(const Verdict& verdict) { return verdict.cause == drain_cause; }

inline Standing standing_of(const Verdict& verdict) {
  if (verdict.state == State::ok) return Standing::ok;
  if (verdict.state == State::warn) return Standing::warn;
  if (verdict.state == State::blind) return Standing::blind;
  if (verdict.shadow) return Standing::would_cut;
  return is_drain(verdict) ? Standing::drained : Standing::cut;
}

}  // namespace precog
