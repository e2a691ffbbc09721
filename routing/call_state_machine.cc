#include "routing/call_state_machine.h"

#include <algorithm>
#include <utility>

#include "common/backoff.h"

namespace precog::routing {
namespace {

using Kind = Step::Kind;
using Source = Result::Source;

constexpr int max_reroutes = 12;
// MOVED and then ASK is normal. More means that the nodes disagree, which only time mends.
constexpr int immediate_reroutes = 2;
constexpr Duration first_reroute_backoff = 2ms;
constexpr Duration longest_reroute_backoff = 50ms;
// A probe that took longer has waited out a stall, and says nothing of the next round trip.
constexpr Duration longest_round_trip = 1s;

bool is_fresh_enough(const std::optional<Replica>& verdict, const CallParameters& call) {
  if (verdict && !verdict->fit) return false;
  return !call.max_staleness ||
         (verdict && verdict->staleness && *verdict->staleness <= *call.max_staleness);
}

}  // namespace

CallStateMachine::CallStateMachine(const CallParameters& call, const Route& route,
                                   std::uint32_t seed, Instant now)
    : call_{call}, random_{seed}, route_{&route}, topology_primary_{route.primary} {
  call_.has_external_fallback &= is_read();
  take_route(route, now);
}

Step CallStateMachine::start(Instant now) {
  if (node_ != nullptr) return ask_gate(now);
  note_primary_outcome({.reason = Reason::unavailable});
  return try_next_alternate(now);
}

Step CallStateMachine::on_outcome(const Outcome& outcome, Instant now) {
  hold_ = {};
  if (is_on_primary()) note_primary_outcome(outcome);
  if (outcome.reply == ReplyClass::served) return on_served(outcome.from_replica);
  if (is_on_primary()) return after_primary_failed(outcome, now);
  if (stage_ == Stage::fallback) return return_to_primary(now);

  // Sentinel closes every connection to the replica that it promotes, just when it is needed most.
  const bool hung_up = outcome.reason == Reason::connection && outcome.may_have_run;
  if (outcome.permit_outdated || (hung_up && ++failures_ == 1)) return ask_gate(now);
  alternates_.pop_back();
  return try_next_alternate(now);
}

Step CallStateMachine::on_probe(Attempt attempt, Instant now) {
  probe_proves_nothing_ = attempt == Attempt::withdrawn;
  delayed_by_cut_ = true;
  // A write that cannot be answered in time would only be left with an unknown outcome.
  const bool is_late = budget_.ends - now < std::min(now - admitted_at_, longest_round_trip);
  if (attempt == Attempt::answered && !is_read() && is_late)
    return on_outcome({.reason = Reason::cut}, now);
  return ask_gate(now);
}

Step CallStateMachine::on_route(const Route& route, Instant now) {
  if (route.primary == nullptr) return {};
  const bool replaced = std::exchange(topology_primary_, route.primary) != route.primary &&
                        route.primary != route_->primary;
  const bool must_wait = primary_outcome_.reply == ReplyClass::try_again;
  asking_ = false;
  return replaced || must_wait ? reroute(route, must_wait, now) : Step{};
}

void CallStateMachine::fill_in(Result& result, Scope scope) const {
  using Status = Result::Status;
  result.reason = primary_outcome_.reason;
  if (stage_ == Stage::fallback && source_ == Source::origin) return;
  result.source = source_;
  result.stale = source_ == Source::replica || (data_lost_ && scope == Scope::reads);
  result.staleness = staleness_;
  if (source_ == Source::none) {
    const bool may_have_run = may_have_run_before_ || primary_outcome_.may_have_run;
    result.status = may_have_run ? Status::unknown : Status::not_sent;
  } else if (result.reply.is_error()) {
    result.status = may_have_run_before_ && !is_read() ? Status::unknown : Status::error;
  } else {
    result.status = result.reply.type == Reply::Type::nil ? Status::no_such_key : Status::ok;
  }
}

std::vector<CallStateMachine::Alternate> CallStateMachine::usable_alternates(Instant now) const {
  std::vector<Alternate> alternates;
  if (!is_read()) return alternates;
  if (call_.allow_stale) {
    for (Node* replica : route_->replicas) {
      if (is_fresh_enough(replica->replica(now), call_)) alternates.push_back({replica, true});
    }
  }
  for (Node* peer : route_->peers) alternates.push_back({peer});
  return alternates;
}

void CallStateMachine::take_route(const Route& route, Instant now) {
  route_ = &route;
  alternates_ = usable_alternates(now);
  if (alternates_.empty() && !call_.has_external_fallback) {
    aim_at(route.primary, Stage::primary_last, call_.budget);
  } else {
    aim_at(route.primary, Stage::primary_first,
           call_.budget.before_fallback(now, call_.attempt_timeout));
  }
}

void CallStateMachine::aim_at(Node* node, Stage stage, const TimeBudget& budget) {
  node_ = node;
  stage_ = stage;
  budget_ = budget;
  failures_ = 0;
  probe_proves_nothing_ = delayed_by_cut_ = false;
  intent_ = call_.intent;
  intent_.has_fallback |= stage != Stage::primary_last;
  intent_.patient |= stage == Stage::primary_first;
}

Step CallStateMachine::ask_gate(Instant now) {
  if (stage_ == Stage::alternate && alternates_.back().is_replica) {
    // The replica may have fallen behind while the call waited elsewhere.
    alternates_.back().verdict = node_->replica(now);
    if (!is_fresh_enough(alternates_.back().verdict, call_)) return on_outcome({}, now);
  }
  const Permit permit = node_->admit(intent_, budget_.ends, hold_, now);
  if (permit.action == Permit::Action::hold) {
    delayed_by_cut_ = true;
    const Instant until = to_instant(hold_.ask_again_at());
    return {.kind = Kind::hold, .node = node_, .until = until, .permit = permit};
  }
  admitted_at_ = now;
  return permit ? send_step(permit, now) : on_outcome({.reason = permit.reason}, now);
}

Step CallStateMachine::send_step(const Permit& permit, Instant now) const {
  const bool to_replica = stage_ == Stage::alternate && alternates_.back().is_replica;
  Step step{.kind = Kind::send,
            .node = node_,
            .permit = permit,
            .intent = intent_,
            .budget = budget_,
            .in_cluster = route_->in_cluster,
            .to_primary = is_on_primary(),
            .readonly = to_replica && route_->in_cluster,
            .asking = asking_,
            .check_replica = to_replica && !alternates_.back().verdict,
            .check_role = !to_replica && !route_->in_cluster};
  step.delayed_by_cut = delayed_by_cut_ && !step.tests_cut();
  if (!step.tests_cut()) return step;
  // With less time than the call would have had, a trial could never overrule a cut of a server
  // that is merely far away or busy. But it is likely to fail, so a fallback must keep its share.
  step.budget.began = now;
  if (stage_ != Stage::primary_last)
    step.budget.ends = std::min(budget_.ends, call_.budget.before_fallback(now, {}).ends);
  if (probe_proves_nothing_) return step;
  step.kind = Kind::probe;
  step.check_replica = step.check_role = false;
  return step;
}

void CallStateMachine::note_primary_outcome(const Outcome& outcome) {
  may_have_run_before_ |= std::exchange(primary_outcome_, outcome).may_have_run;
  source_ = outcome.reply != ReplyClass::none ? Source::primary : Source::none;
}

Step CallStateMachine::on_served(bool from_replica) {
  if (stage_ == Stage::fallback) {
    source_ = Source::origin;
  } else if (stage_ == Stage::alternate && alternates_.back().is_replica) {
    source_ = Source::replica;
    staleness_ = alternates_.back().verdict.and_then([](Replica fit) { return fit.staleness; });
  } else {
    source_ = from_replica ? Source::replica : Source::primary;
    data_lost_ = node_->data_lost();
  }
  return {};
}

Step CallStateMachine::after_primary_failed(const Outcome& outcome, Instant now) {
  if (outcome.reply == ReplyClass::try_again) return {.kind = Kind::look_up};
  if (outcome.reply == ReplyClass::redirect) {
    if (outcome.target == nullptr) return {};
    asking_ = outcome.asking;
    return reroute(*outcome.target, false, now);
  }
  if (!intent_.has_fallback && node_->deposed()) return leave_route();
  if (outcome.permit_outdated) return ask_gate(now);
  if (stage_ == Stage::primary_first) {
    random_.shuffle(alternates_);  // So that no one of them takes the primary's whole load.
    return try_next_alternate(now);
  }

  // A write that got an error reply is not tried on the same server again. Later commands of its
  // batch may have run, and the caller can see the error and decide.
  const bool replied = outcome.reply != ReplyClass::none;
  if (intent_.has_fallback || (replied && !is_read())) return leave_route();
  if (outcome.attempt == Attempt::withdrawn) return leave_route();
  const auto wait = node_->retry_after(intent_, outcome.attempt, ++failures_, budget_.ends, now);
  return wait ? Step{.kind = Kind::sleep, .until = now + *wait} : leave_route();
}

Step CallStateMachine::try_next_alternate(Instant now) {
  if (!alternates_.empty()) {
    const TimeBudget left{now, call_.budget.ends};
    const bool is_last = alternates_.size() == 1 && !call_.has_external_fallback;
    aim_at(alternates_.back().node, Stage::alternate,
           is_last ? left : left.before_fallback(now, call_.attempt_timeout));
    return ask_gate(now);
  }
  if (!call_.has_external_fallback) return return_to_primary(now);
  stage_ = Stage::fallback;
  return {.kind = Kind::fall_back};
}

Step CallStateMachine::return_to_primary(Instant now) {
  // Sending a call that was shed after all would undo the shedding.
  const Reason reason = primary_outcome_.reason;
  const bool was_shed = reason == Reason::shed || reason == Reason::queue;
  if (route_->primary == nullptr || was_shed || now >= call_.budget.ends) return leave_route();
  aim_at(route_->primary, Stage::primary_last, call_.budget);
  return ask_gate(now);
}

// Nothing on this route can serve the call. It is over, unless the primary has been replaced.
Step CallStateMachine::leave_route() const {
  const bool may_resend = is_read() || call_.intent.repeatable || !primary_outcome_.may_have_run;
  const bool may_move = may_resend && suggests_failover(primary_outcome_.reason);
  return {.kind = may_move ? Kind::look_up : Kind::done};
}

Step CallStateMachine::reroute(const Route& route, bool must_wait, Instant now) {
  if (++reroutes_ > max_reroutes) return {};
  Instant at = now;
  if (must_wait || reroutes_ > immediate_reroutes) {
    const int waits = must_wait ? reroutes_ : reroutes_ - immediate_reroutes;
    at +=
        random_.between({}, backoff_ceiling(first_reroute_backoff, longest_reroute_backoff, waits));
  }
  if (at >= call_.budget.ends) return {};
  take_route(route, at);
  return at > now ? Step{.kind = Kind::sleep, .until = at} : ask_gate(now);
}

}  // namespace precog::routing
