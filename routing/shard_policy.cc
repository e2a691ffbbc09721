#include "routing/shard_policy.h"

#include <algorithm>
#include <utility>

#include "common/backoff.h"
#include "proto/causes.h"
#include "proto/control.h"

namespace precog::routing {
namespace {

using Action = Permit::Action;

// A cut that lasts this long ends in a ramp.
constexpr Duration long_cut = 1s;
// The longer a cut, the more calls pile up behind it, so the ramp is this share of its excess.
constexpr double ramp_per_excess = 0.25;
// The share of the shard's deadline by which a cut may overrun its expected end.
constexpr double overrun_share = 0.2;
// A held call is given a trial only with this long left, or half of its time. A trial that ran out
// of time would seem to confirm the cut.
constexpr Duration time_for_trial = 250ms;

bool is_write(Scope scope) { return scope == Scope::writes || scope == Scope::growth; }

}  // namespace

ShardPolicy::ShardPolicy(const GateOptions& options, std::uint32_t seed)
    : retry_{options.retry},
      hold_for_{options.hold_for},
      max_held_{options.max_held},
      ramp_length_{options.ramp},
      random_{seed},
      trials_{seed ^ 0x9e3779b9U},
      breakers_{Breaker{options.breaker, seed ^ 0x5bd1e995U}, Breaker{options.breaker, ~seed}},
      retries_left_{options.retry.budget} {}

void ShardPolicy::follow(const Verdict& verdict, Instant now, bool obey_forecasts) {
  advance(now);
  replica_ = verdict.shadow ? std::nullopt : verdict.replica;
  replica_heard_at_ = now;
  data_lost_ = verdict.data_lost && !verdict.shadow;
  if (verdict.state != State::cut || verdict.shadow) return replace_cut({}, now);
  const bool is_whole = verdict.is_whole_cut();
  Cut cut{.planned = is_whole && (verdict.cause == drain_cause || verdict.fault_in > 0ms),
          .lapses_at = now + std::min(verdict.lease, max_lease)};
  const auto add = [&](const auto& part) {
    cut.deposed |= part.cause == deposed_cause;
    if (part.forecast) {
      if (!obey_forecasts) return;
      cut.forecast |= part.scopes;
      cut.forecast_fraction = std::max(cut.forecast_fraction, part.fraction);
    } else if (part.fraction < 1) {
      cut.shed |= part.scopes;
      cut.shed_fraction = std::max(cut.shed_fraction, part.fraction);
    } else {
      cut.whole |= part.scopes;
    }
  };
  add(verdict);
  std::ranges::for_each(verdict.other_cuts, add);
  if (is_whole && verdict.ends_in) {
    const auto bounded = [](std::chrono::milliseconds span) {
      return std::min<std::chrono::milliseconds>(span, 24h);
    };
    cut.ends_at = now + bounded(*verdict.ends_in);
    cut.ending_from = *cut.ends_at - bounded(verdict.deadline);
    cut.ending_until = *cut.ends_at + scaled(bounded(verdict.deadline), overrun_share);
  }
  replace_cut(cut, now);
}

void ShardPolicy::ignore_agent(bool ignore) {
  ignoring_ = ignore;
  if (ignore) ramp_ = {};
}

void ShardPolicy::confirm_primary(bool confirmed) {
  confirmed_primary_ = confirmed;
  if (!may_test(Scope::writes)) trials_.reinstate(Scope::writes);
}

Permit ShardPolicy::admit(const Intent& intent, Instant deadline, Hold& hold, Instant now) {
  advance(now);
  Hold before = std::exchange(hold, {});
  before.place_.reset();
  if (stands(intent.scope)) return decide_in_whole_cut(intent, deadline, before, hold, now);

  Permit permit = decide_outside_whole_cut(intent, now);
  if (sheds(intent.scope)) {
    permit.issued_at = now;
    permit.time_left = deadline - now;
  }
  return permit;
}

Permit ShardPolicy::decide_outside_whole_cut(const Intent& intent, Instant now) {
  const bool optional = intent.has_fallback || intent.sheddable;
  // A shed call is never held: sent later, it would bring back the load that was shed.
  if (sheds(intent.scope) && random_.happens(cut_.shed_fraction * shed_limiter_.weight(now)))
    return {Action::divert, Reason::shed, intent.scope};
  if (optional && !ignoring_ && cut_.forecast.covers(intent.scope) &&
      random_.happens(cut_.forecast_fraction)) {
    return {Action::divert, Reason::cut, intent.scope};
  }
  if (optional && ramp_.scopes.covers(intent.scope) &&
      now - ramp_.began < random_.between({}, ramp_.length)) {
    return {Action::divert, Reason::ramp, intent.scope};
  }
  Breaker& breaker = breakers_[breaker_of(intent.scope)];
  if (intent.scope == Scope::connects || !breaker.tripped()) return {.scope = intent.scope};
  return {breaker.take_trial(now) ? Action::trial : Action::divert, Reason::breaker, intent.scope};
}

Permit ShardPolicy::decide_in_whole_cut(const Intent& intent, Instant deadline, const Hold& before,
                                        Hold& hold, Instant now) {
  // A call that was released with no time left would only become a timeout.
  constexpr int margins_in_call = 20;
  const Instant gives_up_at = before.active_ ? to_instant(before.gives_up_at_)
                                             : deadline - (deadline - now) / margins_in_call;
  hold.gives_up_at_ = gives_up_at;
  hold.active_ =
      worth_holding(intent, before.active_ ? gives_up_at : deadline, before.active_, now);

  const Duration half_its_time = (deadline - gives_up_at) * (margins_in_call / 2);
  const bool has_time = deadline - now > std::min(time_for_trial, half_its_time);
  if (has_time && may_test(intent.scope) && trials_.take(intent.scope, now))
    return {Action::trial, Reason::cut, intent.scope};

  hold.active_ &= places_.use_count() <= max_held_;
  if (!hold.active_) return {Action::divert, Reason::cut, intent.scope};
  hold.place_ = places_;
  Instant ask_again_at = std::min(gives_up_at, cut_.lapses_at);
  if (intent.has_fallback) ask_again_at = std::min(ask_again_at, cut_.ending_until);
  if (const Instant trial_at = trials_.next_trial(intent.scope); trial_at > now)
    ask_again_at = std::min(ask_again_at, trial_at);
  hold.ask_again_at_ = ask_again_at;
  return {Action::hold, Reason::cut, intent.scope};
}

// Whether an answered trial would show the cut to be wrong.
bool ShardPolicy::may_test(Scope scope) const {
  if (cut_.planned) return false;
  return !is_write(scope) || (!deposed_ && (!cut_.deposed || confirmed_primary_));
}

bool ShardPolicy::worth_holding(const Intent& intent, Instant deadline, bool held,
                                Instant now) const {
  if (deposed_ || intent.sheddable || now >= deadline) return false;
  const bool ends_in_time = cut_.ends_at && *cut_.ends_at < deadline;
  if (intent.has_fallback) {
    return intent.patient && (held || ends_in_time) && now >= cut_.ending_from &&
           now < cut_.ending_until;
  }
  return held || ends_in_time || now - cut_began_ < std::max(hold_for_, deadline - now) ||
         trials_.is_in_doubt(intent.scope, now);
}

void ShardPolicy::record(const Permit& permit, Attempt attempt, Instant now) {
  advance(now);
  if (!permit) return;
  const bool trial = permit.action == Action::trial;
  const bool is_explained =
      stands(permit.scope) || sheds(permit.scope) || permit.reason == Reason::cut;
  record_for_cut(permit, attempt, now);
  if (attempt == Attempt::withdrawn) return;
  const bool failed = attempt == Attempt::not_run || attempt == Attempt::unanswered;
  if (!failed) retries_left_ = std::min(retry_.budget, retries_left_ + retry_.earned_per_answer);
  // The agent's cut already covers such a fault. Tripping the breaker too would only delay the
  // recovery, and under overload would swing the load between all and nothing.
  if (permit.scope == Scope::connects || (failed && is_explained)) return;
  breakers_[breaker_of(permit.scope)].record(failed, trial, now);
}

// Weighs an attempt as evidence for or against the agent's cut.
void ShardPolicy::record_for_cut(const Permit& permit, Attempt attempt, Instant now) {
  const Scope scope = permit.scope;
  if (permit.reason == Reason::cut) {
    if (!may_test(scope)) attempt = Attempt::withdrawn;
    if (attempt == Attempt::unanswered) shed_limiter_.record(1, now);
    // If no trial ever found a fault, the server has nothing to recover from.
    if (trials_.record_trial(scope, attempt, now) && trials_.is_confirmed(scope, now))
      begin_ramp({scope}, now);
    return;
  }
  if (attempt == Attempt::withdrawn) return;
  if (attempt != Attempt::answered) trials_.reinstate(scope);
  if (permit.time_left <= 0s) return;
  const bool has_reply = attempt == Attempt::answered || attempt == Attempt::refused;
  const double time_used = (now - permit.issued_at) / permit.time_left;
  shed_limiter_.record(has_reply ? std::min(time_used, 1.0) : 1, now);
}

std::optional<Duration> ShardPolicy::retry_after(const Intent& intent, Attempt last, int failures,
                                                 Instant deadline, Instant now) {
  const bool repeatable = intent.repeatable || intent.scope == Scope::reads;
  // A script may write and then return OOM, so `refused` does not prove that nothing ran.
  const bool may_have_run = last == Attempt::unanswered || last == Attempt::refused;
  const bool safe = last == Attempt::not_run || (may_have_run && repeatable);
  if (!safe || failures > retry_.max_retries || retries_left_ < 1) return std::nullopt;
  const Duration wait =
      random_.between({}, backoff_ceiling(retry_.first_backoff, retry_.longest_backoff, failures));
  if (now + wait >= deadline) return std::nullopt;
  retries_left_ -= 1;
  return wait;
}

bool ShardPolicy::admits_all() const {
  return wholly_cut().empty() && !is_partly_cut() && ramp_.scopes.empty() &&
         std::ranges::none_of(breakers_, &Breaker::tripped);
}

bool ShardPolicy::ignores_answers() const {
  return retries_left_ >= retry_.budget && std::ranges::none_of(breakers_, &Breaker::counting) &&
         (ignoring_ || cut_.shed.empty());
}

bool ShardPolicy::loses_writes(Instant now) const {
  return deposed_ || (cut_.deposed && now < cut_.lapses_at && stands(Scope::writes));
}

Scopes ShardPolicy::wholly_cut() const {
  Scopes scopes;
  for (const Scope scope : all_scopes) {
    if (stands(scope)) scopes |= {scope};
  }
  return scopes;
}

std::optional<Replica> ShardPolicy::replica(Instant now) const {
  if (ignoring_ || !replica_) return std::nullopt;
  // The agent repeats its verdict on a replica, so silence means that it no longer knows.
  const Duration age = std::max(now - replica_heard_at_, {});
  if (replica_->fit && age >= max_lease) return std::nullopt;
  Replica aged = *replica_;
  if (aged.staleness) {
    aged.staleness = std::min<std::chrono::milliseconds>(*aged.staleness, std::chrono::years{1}) +
                     std::chrono::ceil<std::chrono::milliseconds>(age);
  }
  return aged;
}

void ShardPolicy::advance(Instant now) {
  if (cut_.lapses_at != Instant{} && now >= cut_.lapses_at)
    replace_cut({}, Instant{cut_.lapses_at});
  if (now >= ramp_.began + ramp_.length) ramp_ = {};
}

void ShardPolicy::replace_cut(const Cut& cut, Instant now) {
  if (cut.whole.empty() || cut.whole != cut_.whole) {
    if (!wholly_cut().empty() && now - cut_began_ > long_cut) begin_ramp(wholly_cut(), now);
    cut_began_ = now;
  }
  trials_.follow(cut.whole.empty() ? cut.shed : cut.whole, !cut.whole.empty(), now);
  // A cut that lets reads through may stand for hours, and says nothing of a later overload.
  shed_limiter_.follow(cut.whole.has(Scope::reads) || !cut.shed.empty(), now);
  // The caller may be cut off from its Sentinels or Cluster, and not have noticed yet.
  if (cut.deposed && !cut_.deposed) confirmed_primary_ = false;
  for (const Scope scope : all_scopes) {
    // The wait gives the caller's Sentinels or Cluster the time to learn of a real failover.
    if (is_write(scope) && cut.deposed && !cut_.deposed) trials_.restart(scope, now);
    if (cut.planned) trials_.reinstate(scope);
  }
  cut_ = cut;
}

// Each client's ramp has its own length, so that they do not all arrive together.
void ShardPolicy::begin_ramp(Scopes scopes, Instant now) {
  const Duration longest =
      std::min(ramp_length_, scaled(now - cut_began_ - long_cut, ramp_per_excess));
  ramp_ = {scopes |= ramp_.scopes, now, random_.between(longest / 2, longest)};
}

}  // namespace precog::routing
