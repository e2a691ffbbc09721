#pragma once

#include <precog/gate_types.h>

#include <array>
#include <utility>

#include "common/random.h"
#include "common/time.h"

namespace precog::routing {

// Tests a whole cut against the caller's own evidence. Each scope has its own trials, because a
// server that answers reads may still refuse writes or connections. An answered trial overrules the
// cut for its scope until a call of that scope fails.
class CutTrials {
 public:
  explicit CutTrials(std::uint32_t seed) : random_{seed} {}

  // `scopes` are those now cut for a present fault. A partial cut has no trials, but its time
  // counts towards the first if it becomes whole.
  void follow(Scopes scopes, bool whole, Instant now);
  // Forgets the evidence about a scope, and puts its next trial off for as long as is allowed.
  void restart(Scope scope, Instant now);

  // Whether this call is the scope's next trial. One that is never reported delays no later one.
  bool take(Scope scope, Instant now);
  // Returns whether it overruled the cut.
  bool record_trial(Scope scope, Attempt attempt, Instant now);
  // The cut stands again for a scope in which it was overruled.
  void reinstate(Scope scope);

  // Whether the scope is wholly cut, and that has not been overruled.
  bool stands(Scope scope) const { return whole_ && of(scope).cut && !of(scope).overruled; }
  Instant next_trial(Scope scope) const { return of(scope).next_trial; }
  // Whether a recent trial has found the fault that the cut speaks of.
  bool is_confirmed(Scope scope, Instant now) const { return now < of(scope).confirmed_until; }
  // Whether a trial is under way that may well overrule the cut.
  bool is_in_doubt(Scope scope, Instant now) const {
    return of(scope).under_way && !is_confirmed(scope, now);
  }

 private:
  struct ScopeState {
    bool cut = false;
    bool overruled = false;
    bool under_way = false;
    int answered_in_a_row = 0;
    Instant next_trial;
    Instant confirmed_until;
    Instant lifted_at = Instant::min();
  };

  Instant next_trial_after(Instant now);
  ScopeState& of(Scope scope) { return scopes_[std::to_underlying(scope)]; }
  const ScopeState& of(Scope scope) const { return scopes_[std::to_underlying(scope)]; }

  Random random_;
  bool whole_ = false;
  std::array<ScopeState, all_scopes.size()> scopes_;
};

}  // namespace precog::routing
