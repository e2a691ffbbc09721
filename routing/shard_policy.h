#pragma once

#include <precog/gate_types.h>

#include <array>
#include <optional>

#include "common/random.h"
#include "common/time.h"
#include "routing/breaker.h"

namespace precog::routing {

// Every decision of one shard's gate. Time and verdicts are passed in; it has no clock or lock.
class ShardPolicy {
 public:
  ShardPolicy(const GateOptions& options, std::uint32_t seed);

  void follow(const Verdict& verdict, Instant now);
  void ignore_agent(bool ignore);
  bool ignores_agent() const { return ignoring_; }

  // `held` says that this call is being held already, and so keeps its place however old the cut.
  Permit decide(const Intent& intent, Instant deadline, bool held, Instant now);
  void record(const Permit& permit, Attempt attempt, Instant now);
  std::optional<Duration> retry_after(const Intent& intent, Attempt last, int failures,
                                      Instant deadline, Instant now);

  // Whether every call would be sent.
  bool clear() const;
  // Whether recording an answer would change nothing.
  bool settled() const;
  // What a fault that is here has cut entirely.
  Scopes wholly_cut() const;
  bool tripped(Scope scope) const { return breakers_[breaker_of(scope)].tripped(); }
  // When a held call must ask again, though no verdict has come.
  Instant held_until(const Intent& intent) const;

 private:
  struct Cut {
    Scopes scopes;  // Empty when there is no cut.
    double fraction = 0;
    bool forecast = false;
    bool whole = false;
    bool drain = false;  // An order, and no guess that a trial could disprove.
    Instant lapses_at;
    std::optional<Instant> ends_at;
    // Around `ends_at`: while it is about to end, and is not yet so overdue as to be mistaken.
    Instant ending_from;
    Instant ending_until;
  };
  struct Ramp {
    Scopes scopes;  // Empty when there is no ramp.
    Instant began;
    Duration length{};
  };

  static std::size_t breaker_of(Scope scope) { return scope == Scope::reads ? 0 : 1; }
  bool obeys_cut() const { return !cut_.scopes.empty() && !ignoring_ && !overruled_; }
  void advance(Instant now);
  void replace_cut(const Cut& cut, Instant now);
  void begin_ramp(Instant now);
  Permit decide_by_agent(const Intent& intent, Instant deadline, bool held, Instant now);
  Permit decide_in_whole_cut(const Intent& intent, Instant deadline, bool held, Instant now);
  bool worth_holding(const Intent& intent, Instant deadline, bool held, Instant now) const;

  RetryOptions retry_;
  Duration hold_for_;
  Duration ramp_length_;
  Random random_;

  Cut cut_;
  Instant cut_began_;  // Of a whole cut, as are the next two.
  Instant next_trial_;
  bool overruled_ = false;
  bool ignoring_ = false;
  Ramp ramp_;
  std::array<Breaker, 2> breakers_;
  double retries_left_;
};

}  // namespace precog::routing
