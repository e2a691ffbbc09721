#include "routing/shard_policy.h"

#include <algorithm>
#include <utility>

#include "common/backoff.h"
#include "proto/control.h"

namespace precog::routing {
namespace {

using Action = Permit::Action;

// A cut that lasts this long ends in a ramp. Trial reads come one to two of these apart.
constexpr Duration long_cut = 1s;
// The longer a cut, the more calls pile up behind it, so the ramp is this share of its excess.
constexpr double ramp_per_excess = 0.25;
// The share of the shard's deadline by which a cut may overrun its expected end.
constexpr double overrun_share = 0.2;

}  // namespace

ShardPolicy::ShardPolicy(const GateOptions& options, std::uint32_t seed)
    : retry_{options.retry},
      hold_for_{options.hold_for},
      max_held_{options.max_held},
      ramp_length_{options.ramp},
      random_{seed},
      breakers_{Breaker{options.breaker, seed ^ 0x5bd1e995U}, Breaker{options.breaker, ~seed}},
      retries_left_{options.retry.budget} {}

void ShardPolicy::follow(const Verdict& verdict, Instant now, bool obey_cut) {
  advance(now);
  replica_ = verdict.shadow ? std::nullopt : verdict.replica;
  data_lost_ = verdict.data_lost && !verdict.shadow;
  if (!obey_cut) return replace_cut({}, now);
  Cut cut{.fraction = verdict.fraction,
          .forecast = verdict.forecast,
          .drain = verdict.cause == drain_cause,
          .lapses_at = now + std::min(verdict.lease, max_lease)};
  for (const Scope scope : all_scopes) {
    if (verdict.cuts(scope)) cut.scopes |= {scope};
  }
  cut.whole = !cut.scopes.empty() && verdict.is_whole_cut();
  if (verdict.ends_in) {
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

Permit ShardPolicy::admit(const Intent& intent, Instant deadline, Hold& hold, Instant now) {
  Permit permit = decide(intent, hold.active ? hold.gives_up_at : deadline, hold.active, now);
  if (std::exchange(hold.active, false)) {
    --held_;
  } else {
    // A call that was released with no time left would only become a timeout.
    hold.gives_up_at = deadline - (deadline - now) / 20;
  }
  if (permit.action != Action::hold) return permit;
  if (held_ >= max_held_) return {Action::divert, Reason::cut, intent.scope};
  ++held_;
  hold.active = true;
  hold.ask_again_at = std::min(hold.gives_up_at, cut_.lapses_at);
  if (intent.has_fallback) hold.ask_again_at = std::min(hold.ask_again_at, cut_.ending_until);
  return permit;
}

Permit ShardPolicy::decide(const Intent& intent, Instant deadline, bool held, Instant now) {
  advance(now);
  const Permit permit = decide_by_agent(intent, deadline, held, now);
  if (permit.action != Action::send || intent.scope == Scope::connects) return permit;
  Breaker& breaker = breakers_[breaker_of(intent.scope)];
  if (!breaker.tripped()) return permit;
  return {breaker.take_trial(now) ? Action::trial : Action::divert, Reason::breaker, intent.scope};
}

Permit ShardPolicy::decide_by_agent(const Intent& intent, Instant deadline, bool held,
                                    Instant now) {
  const bool optional = intent.has_fallback || intent.sheddable;
  if (obeys_cut() && cut_.scopes.covers(intent.scope)) {
    if (cut_.whole) return decide_in_whole_cut(intent, deadline, held, now);
    // A shed call is never held: sent later, it would bring back the load that was shed.
    if ((optional || !cut_.forecast) && random_.happens(cut_.fraction)) {
      return {Action::divert, cut_.forecast ? Reason::cut : Reason::shed, intent.scope};
    }
  }
  if (optional && ramp_.scopes.covers(intent.scope) &&
      now - ramp_.began < random_.between({}, ramp_.length)) {
    return {Action::divert, Reason::ramp, intent.scope};
  }
  return {.scope = intent.scope};
}

Permit ShardPolicy::decide_in_whole_cut(const Intent& intent, Instant deadline, bool held,
                                        Instant now) {
  if (intent.scope == Scope::reads && !held && !cut_.drain && now >= next_trial_) {
    next_trial_ = now + random_.between(long_cut, 2 * long_cut);
    return {Action::trial, Reason::cut, intent.scope};
  }
  const bool hold = worth_holding(intent, deadline, held, now);
  return {hold ? Action::hold : Action::divert, Reason::cut, intent.scope};
}

bool ShardPolicy::worth_holding(const Intent& intent, Instant deadline, bool held,
                                Instant now) const {
  if (deposed_ || intent.sheddable || now >= deadline) return false;
  const bool ends_in_time = cut_.ends_at && *cut_.ends_at < deadline;
  if (intent.has_fallback) {
    return intent.patient && (held || ends_in_time) && now >= cut_.ending_from &&
           now < cut_.ending_until;
  }
  return held || ends_in_time || now - cut_began_ < std::max(hold_for_, deadline - now);
}

void ShardPolicy::record(const Permit& permit, Attempt attempt, Instant now) {
  advance(now);
  if (!permit || attempt == Attempt::withdrawn) return;
  const bool failed = attempt != Attempt::answered;
  const bool trial = permit.action == Action::trial;
  if (failed) {
    overruled_ = false;
    // The agent's cut already covers this fault. Tripping the breaker too would only delay the
    // recovery, and under overload would swing the load between all and nothing.
    if (obeys_cut() && !cut_.forecast && cut_.scopes.covers(permit.scope)) return;
  } else {
    retries_left_ = std::min(retry_.budget, retries_left_ + retry_.earned_per_answer);
    if (trial && permit.reason == Reason::cut && obeys_cut() && cut_.whole && !cut_.drain) {
      begin_ramp(now);
      overruled_ = true;
    }
  }
  if (permit.scope != Scope::connects)
    breakers_[breaker_of(permit.scope)].record(failed, trial, now);
}

std::optional<Duration> ShardPolicy::retry_after(const Intent& intent, Attempt last, int failures,
                                                 Instant deadline, Instant now) {
  const bool repeatable = intent.repeatable || intent.scope == Scope::reads;
  const bool safe = last == Attempt::not_run || (last == Attempt::unanswered && repeatable);
  if (!safe || failures > retry_.max_retries || retries_left_ < 1) return std::nullopt;
  const Duration wait =
      random_.between({}, backoff_ceiling(retry_.first_backoff, retry_.longest_backoff, failures));
  if (now + wait >= deadline) return std::nullopt;
  retries_left_ -= 1;
  return wait;
}

bool ShardPolicy::admits_all() const {
  return !obeys_cut() && ramp_.scopes.empty() && std::ranges::none_of(breakers_, &Breaker::tripped);
}

bool ShardPolicy::ignores_answers() const {
  return retries_left_ >= retry_.budget && std::ranges::none_of(breakers_, &Breaker::counting);
}

Scopes ShardPolicy::wholly_cut() const {
  return obeys_cut() && cut_.whole ? cut_.scopes : Scopes{};
}

void ShardPolicy::advance(Instant now) {
  if (!cut_.scopes.empty() && now >= cut_.lapses_at) replace_cut({}, Instant{cut_.lapses_at});
  if (now >= ramp_.began + ramp_.length) ramp_ = {};
}

void ShardPolicy::replace_cut(const Cut& cut, Instant now) {
  if (!cut_.whole || !cut.whole || cut.scopes != cut_.scopes) {
    if (!wholly_cut().empty() && now - cut_began_ > long_cut) begin_ramp(now);
    cut_began_ = now;
    next_trial_ = now + random_.between(long_cut, 2 * long_cut);
    overruled_ = false;
  }
  if (cut.drain) overruled_ = false;
  cut_ = cut;
}

// Each client's ramp has its own length, so that they do not all arrive together.
void ShardPolicy::begin_ramp(Instant now) {
  const Duration longest =
      std::min(ramp_length_, scaled(now - cut_began_ - long_cut, ramp_per_excess));
  ramp_ = {cut_.scopes, now, random_.between(longest / 2, longest)};
}

}  // namespace precog::routing
