#pragma once

#include <precog/verdict.h>

#include "proto/control.h"

namespace precog {

// A verdict's state as it is shown to people, from best to worst. A cut that nobody enforces, and
// one that an operator ordered, must not pass for a shard that is failing its callers.
enum class DisplayState : std::uint8_t { ok, drained, warn, blind, would_cut, cut };

inline constexpr std::array display_state_names{"ok",    "drained",   "warn",
                                                "blind", "would_cut", "cut"};
inline constexpr std::size_t display_state_count = display_state_names.size();

inline std::size_t index_of(DisplayState standing) { return static_cast<std::size_t>(standing); }
inline const char* name(DisplayState standing) {
  return display_state_names.at(index_of(standing));
}

inline bool is_drain(const Verdict& verdict) { return verdict.cause == drain_cause; }

inline DisplayState display_state_of(const Verdict& verdict) {
  if (verdict.state == State::ok) return DisplayState::ok;
  if (verdict.state == State::warn) return DisplayState::warn;
  if (verdict.state == State::blind) return DisplayState::blind;
  if (verdict.shadow) return DisplayState::would_cut;
  return is_drain(verdict) ? DisplayState::drained : DisplayState::cut;
}

}  // namespace precog
