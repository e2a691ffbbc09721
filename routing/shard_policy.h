#pragma once

#include <precog/gate_types.h>

#include <array>
#include <optional>

#include "common/random.h"
#include "common/time.h"
#include "routing/breaker.h"

namespace precog::routing {

// One call's place among the calls that are held for a shard.
struct Hold {
  bool active = false;
  Instant gives_up_at;
  Instant ask_again_at;  // When to ask again, even if no verdict has come.
};

// Every decision of one shard's gate. Time and verdicts are passed in; it has no clock or lock.
class ShardPolicy {
 public:
  ShardPolicy(const GateOptions& options, std::uint32_t seed);

  // Unless `obey_cut` is set, only what the verdict says of the replica and of lost data counts.
  void follow(const Verdict& verdict, Instant now, bool obey_cut = true);
  void ignore_agent(bool ignore);
  // No call is held for a deposed primary, because another server has taken its place.
  void set_deposed(bool deposed) { deposed_ = deposed; }

  // Whether to send a call. After the action `hold`, ask again with the same `hold`, which counts
  // against GateOptions::max_held until the action is another.
  Permit admit(const Intent& intent, Instant deadline, Hold& hold, Instant now);
  // As admit(), with no count kept. A call that is `held` already stays held however old the cut.
  Permit decide(const Intent& intent, Instant deadline, bool held, Instant now);
  void record(const Permit& permit, Attempt attempt, Instant now);
  std::optional<Duration> retry_after(const Intent& intent, Attempt last, int failures,
                                      Instant deadline, Instant now);

  // Whether every call would be sent.
  bool admits_all() const;
  // Whether recording an answer would change nothing.
  bool ignores_answers() const;
  // The scopes in which every call is cut, for a fault that is present and not only forecast.
  Scopes wholly_cut() const;
  bool tripped(Scope scope) const { return breakers_[breaker_of(scope)].tripped(); }
  bool deposed() const { return deposed_; }
  // Whether held calls of this scope have any reason to go on waiting.
  bool holds(Scope scope) const { return !deposed_ && wholly_cut().covers(scope); }
  // As in ShardGate.
  std::optional<Replica> replica() const { return ignoring_ ? std::nullopt : replica_; }
  bool data_lost() const { return data_lost_ && !ignoring_; }

 private:
  struct Cut {
    Scopes scopes;  // Empty when there is no cut.
    double fraction = 0;
    bool forecast = false;
    bool whole = false;
    bool drain = false;  // An operator's order, which no trial can overrule.
    Instant lapses_at;
    std::optional<Instant> ends_at;
    // The time around `ends_at` in which a patient call waits for the cut to end.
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
  int max_held_;
  Duration ramp_length_;
  Random random_;

  Cut cut_;
  Instant cut_began_;  // This and the next two are of a whole cut.
  Instant next_trial_;
  bool overruled_ = false;
  bool ignoring_ = false;
  bool deposed_ = false;
  int held_ = 0;
  std::optional<Replica> replica_;
  bool data_lost_ = false;
  Ramp ramp_;
  std::array<Breaker, 2> breakers_;
  double retries_left_;
};

}  // namespace precog::routing
