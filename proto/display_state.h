#pragma once

#include <precog/verdict.h>

#include <utility>

#include "proto/control.h"

namespace precog {

// A verdict's state as it is shown to people, from best to worst. Shadow cuts and operators' drains
// have states of their own, so that they are not mistaken for a shard that is failing.
enum class DisplayState : std::uint8_t { ok, drained, warn, blind, would_cut, cut };

inline constexpr std::array display_state_names{"ok",    "drained",   "warn",
                                                "blind", "would_cut", "cut"};
inline constexpr std::size_t display_state_count = display_state_names.size();

inline std::size_t index_of(DisplayState state) { return std::to_underlying(state); }
inline const char* name(DisplayState state) { return display_state_names.at(index_of(state)); }

inline bool is_drain(const Verdict& verdict) { return verdict.cause == drain_cause; }

inline DisplayState display_state_of(const Verdict& verdict) {
  if (verdict.state == State::ok) return DisplayState::ok;
  if (verdict.state == State::warn) return DisplayState::warn;
  if (verdict.state == State::blind) return DisplayState::blind;
  if (verdict.shadow) return DisplayState::would_cut;
  return is_drain(verdict) ? DisplayState::drained : DisplayState::cut;
}

}  // namespace precog
