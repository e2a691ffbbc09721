#pragma once

#include <precog/gate_types.h>

#include <array>
#include <memory>
#include <optional>

#include "common/random.h"
#include "common/time.h"
#include "routing/breaker.h"
#include "routing/cut_trials.h"
#include "routing/shed_limiter.h"

namespace precog::routing {

// Every decision of one shard's gate. Time and verdicts are passed in; it has no clock or lock.
class ShardPolicy {
 public:
  ShardPolicy(const GateOptions& options, std::uint32_t seed);

  // Unless `obey_forecasts` is set, the verdict's forecast cuts are ignored.
  void follow(const Verdict& verdict, Instant now, bool obey_forecasts = true);
  void ignore_agent(bool ignore);
  // These two give the caller's own view, from its Sentinels or Cluster. No call is held for a
  // deposed primary, because another server has taken its place. The agent's cut of a deposed
  // primary is tested only while the caller confirms that server to be the primary. A confirmation
  // from before the cut does not count.
  void set_deposed(bool deposed) { deposed_ = deposed; }
  void confirm_primary(bool confirmed);

  // Whether to send a call. After the action `hold`, ask again with the same `hold` at its
  // ask_again_at(), or as soon as holds() is false. Do so too after a trial made with a probe.
  Permit admit(const Intent& intent, Instant deadline, Hold& hold, Instant now);
  void record(const Permit& permit, Attempt attempt, Instant now);
  std::optional<Duration> retry_after(const Intent& intent, Attempt last, int failures,
                                      Instant deadline, Instant now);

  // Whether every call would be sent.
  bool admits_all() const;
  // Whether recording an answer would change nothing.
  bool ignores_answers() const;
  // The scopes in which every call is cut, for a fault that is present and not only forecast. Those
  // in which the cut is overruled are left out.
  Scopes wholly_cut() const;
  bool tripped(Scope scope) const { return breakers_[breaker_of(scope)].tripped(); }
  bool deposed() const { return deposed_; }
  // Whether it is deposed, in the caller's view or by a cut that has not been overruled.
  bool loses_writes(Instant now) const;
  // Whether held calls of this scope have any reason to go on waiting.
  bool holds(Scope scope) const { return !deposed_ && stands(scope); }
  // As in ShardGate.
  std::optional<Replica> replica(Instant now) const;
  bool data_lost() const { return data_lost_ && !ignoring_; }

 private:
  struct Cut {
    // A verdict may hold cuts of all three kinds at once.
    Scopes whole;
    Scopes shed;
    Scopes forecast;
    double shed_fraction = 0;
    double forecast_fraction = 0;
    // The rest, apart from `lapses_at`, describe the whole cut.
    bool planned = false;  // A drain, or ahead of a shutdown. The server is expected to answer.
    bool deposed = false;  // The server is expected to accept writes, and then to lose them.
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
  bool stands(Scope scope) const { return !ignoring_ && trials_.stands(scope); }
  // Whether a share of the calls is cut, or those that can do without ahead of a fault.
  bool is_partly_cut() const { return !ignoring_ && !(cut_.shed.empty() && cut_.forecast.empty()); }
  bool sheds(Scope scope) const { return !ignoring_ && cut_.shed.covers(scope); }
  bool may_test(Scope scope) const;
  void advance(Instant now);
  void replace_cut(const Cut& cut, Instant now);
  void begin_ramp(Scopes scopes, Instant now);
  Permit decide_in_whole_cut(const Intent& intent, Instant deadline, const Hold& before, Hold& hold,
                             Instant now);
  bool worth_holding(const Intent& intent, Instant deadline, bool held, Instant now) const;
  Permit decide_outside_whole_cut(const Intent& intent, Instant now);
  void record_for_cut(const Permit& permit, Attempt attempt, Instant now);

  RetryOptions retry_;
  Duration hold_for_;
  int max_held_;
  Duration ramp_length_;
  Random random_;

  Cut cut_;
  Instant cut_began_;  // Of a whole cut.
  CutTrials trials_;
  ShedLimiter shed_limiter_;
  bool ignoring_ = false;
  bool deposed_ = false;
  bool confirmed_primary_ = false;
  // Each held call owns a copy, so the count of owners stays right however a call ends.
  std::shared_ptr<const void> places_ = std::make_shared<char>();
  std::optional<Replica> replica_;
  Instant replica_heard_at_;
  bool data_lost_ = false;
  Ramp ramp_;
  std::array<Breaker, 2> breakers_;
  double retries_left_;
};

}  // namespace precog::routing
