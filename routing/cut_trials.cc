#include "routing/cut_trials.h"

#include <algorithm>

namespace precog::routing {
namespace {

// Most stalls are over before the first trial. The longest wait leaves time for the trial itself
// and for a ramp, within the two seconds that a wrong cut may last.
constexpr Duration shortest_trial_wait = 1s;
constexpr Duration longest_trial_wait = 1400ms;
constexpr Duration confirmation_lasts = 2s;
// Without this, a wrong cut that lifts for a moment every second would never be tested.
constexpr Duration longest_break = 1s;
// On a busy server a cut may come and go faster than a call is answered. After a break this short
// it is still overruled, if that has happened twice. Once proves little, since a trial that waits
// out a real stall is answered too.
constexpr Duration negligible_break = 250ms;

}  // namespace

void CutTrials::follow(Scopes scopes, bool whole, Instant now) {
  whole_ = whole;
  for (const Scope scope : all_scopes) {
    ScopeState& state = of(scope);
    if (std::exchange(state.cut, scopes.covers(scope)) == state.cut) continue;
    if (!state.cut) {
      state.lifted_at = now;
    } else if (now >= state.lifted_at + longest_break) {
      state = {.cut = true, .next_trial = next_trial_after(now)};
    } else if (now >= state.lifted_at + negligible_break || state.answered_in_a_row < 2) {
      state.overruled = false;
    }
  }
  // A cut of writes covers growth, so the two must agree.
  if (stands(Scope::writes)) of(Scope::growth).overruled = false;
}

void CutTrials::restart(Scope scope, Instant now) {
  of(scope) = {.cut = of(scope).cut, .next_trial = now + longest_trial_wait};
}

bool CutTrials::take(Scope scope, Instant now) {
  ScopeState& state = of(scope);
  if (now < state.next_trial) return false;
  // The last trial has had a second, and is still unanswered.
  if (std::exchange(state.under_way, true)) state.confirmed_until = now + confirmation_lasts;
  state.next_trial = next_trial_after(now);
  return true;
}

bool CutTrials::record_trial(Scope scope, Attempt attempt, Instant now) {
  ScopeState& state = of(scope);
  if (!std::exchange(state.under_way, false)) return false;  // It tested an earlier cut.
  if (attempt != Attempt::answered && attempt != Attempt::withdrawn) {
    state.confirmed_until = now + confirmation_lasts;
    state.answered_in_a_row = 0;
    return false;
  }
  // A withdrawn trial passes to the next call. After an answered one, a stray failure or a new cut
  // is tested at once.
  state.next_trial = now;
  if (attempt == Attempt::withdrawn) return false;
  state.overruled = true;
  state.answered_in_a_row = std::min(state.answered_in_a_row + 1, 2);
  // A server that takes writes which add memory takes the others too.
  if (ScopeState& writes = of(Scope::writes); scope == Scope::growth) {
    writes.overruled = true;
    writes.answered_in_a_row = state.answered_in_a_row;
  }
  return whole_ && state.cut;
}

void CutTrials::reinstate(Scope scope) {
  of(scope).answered_in_a_row = 0;
  if (std::exchange(of(scope).overruled, false) && scope == Scope::writes)
    of(Scope::growth).overruled = false;
}

Instant CutTrials::next_trial_after(Instant now) {
  return now + random_.between(shortest_trial_wait, longest_trial_wait);
}

}  // namespace precog::routing
