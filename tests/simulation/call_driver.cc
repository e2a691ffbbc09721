#include "tests/simulation/call_driver.h"

#include "routing/probe.h"

namespace precog::simulation {

using routing::Outcome;
using routing::ReplyClass;
using StepKind = routing::Step::Kind;

Permit CheckedNode::admit(const Intent& intent, Instant due, Hold& hold, Instant now) {
  const Permit permit = policy.admit(intent, due, hold, now);
  checker_.decided(client_, {server, intent, due, permit, deposed()});
  return permit;
}

void CheckedNode::report(const Permit& permit, Attempt attempt, Instant now) {
  policy.record(permit, attempt, now);
  checker_.recorded(client_, server, permit, attempt, policy.tripped(permit.scope));
}

CallDriver::CallDriver(Environment& env, Checker& checker, RedisServers& servers,
                       const ClientTopology& topology, std::shared_ptr<CheckedCall> call)
    : env_{env},
      checker_{checker},
      servers_{servers},
      topology_{topology},
      call_{std::move(call)},
      machine_{call_->parameters, topology.route_of(call_->range), env.rng.seed(), env.now},
      step_{machine_.start(env.now)} {}

bool CallDriver::advance() {
  while (step_.kind != StepKind::done) {
    const auto next = next_step();
    if (!next) return false;
    step_ = *next;
  }
  machine_.fill_in(result_);
  checker_.finished(*call_, result_);
  return true;
}

std::optional<routing::Step> CallDriver::next_step() {
  const Instant now = env_.now;
  if (step_.kind == StepKind::look_up)
    return machine_.on_route(topology_.route_of(call_->range), now);
  if (step_.kind == StepKind::fall_back) {
    if (env_.rng.one_in(4)) return machine_.on_outcome({}, now);
    result_ = {.status = Result::Status::ok, .source = Result::Source::origin};
    return machine_.on_outcome(routing::served, now);
  }
  auto* node = static_cast<CheckedNode*>(step_.node);
  if (step_.kind == StepKind::probe) return probe(*node);
  if (step_.kind != StepKind::send) {
    const bool released = node != nullptr && !node->policy.holds(call_->parameters.intent.scope);
    return released || now >= step_.until ? std::optional{machine_.on_wake(now)} : std::nullopt;
  }
  const auto outcome = send();
  if (!outcome) return std::nullopt;
  request_.reset();
  node->report(step_.permit, outcome->attempt, now);
  return machine_.on_outcome(*outcome, now);
}

std::optional<routing::Step> CallDriver::probe(CheckedNode& node) {
  Attempt attempt = Attempt::withdrawn;
  if (call_->may_probe) {
    const auto outcome = node.deposed() && step_.to_primary ? Outcome{} : send();
    if (!outcome) return std::nullopt;
    attempt = Attempt::unanswered;
    if (outcome->reply != ReplyClass::none) {
      const std::string& error = request_->error;
      attempt = routing::attempt_of_probe(
          step_.intent.scope,
          {.type = error.empty() ? Reply::Type::integer : Reply::Type::error, .text = error});
    }
  }
  request_.reset();
  node.report(step_.permit, attempt, env_.now);
  return machine_.on_probe(attempt, env_.now);
}

std::optional<Outcome> CallDriver::send() {
  const auto& node = static_cast<const CheckedNode&>(*step_.node);
  const SimulatedServer& server = env_.servers[node.server];
  const bool reaches = env_.connects(*call_->client, env_.machines[server.host]);
  if (!request_) {
    if (env_.now >= step_.budget.ends) return Outcome{.reason = Reason::queue};
    if (reaches && env_.now < server.down_until) {
      return Outcome{.reason = Reason::connection, .attempt = Attempt::not_run};
    }
    request_ =
        std::make_shared<Request>(call_, node.server, step_.asking, step_.readonly,
                                  step_.kind == StepKind::probe, env_.now + server.queue_wait);
    servers_.send(request_);
    if (!request_->is_probe) checker_.sent_call(*call_, node.server);
  }
  if (reaches && request_->state == Request::State::replied)
    return outcome_of_reply(request_->error, node.server);
  if (reaches && request_->state == Request::State::connection_lost) {
    return Outcome{
        .reason = Reason::connection, .attempt = Attempt::unanswered, .may_have_run = true};
  }
  if (step_.yields_to_cut() && node.policy.wholly_cut().has(Scope::reads)) {
    return Outcome{.reason = Reason::cut, .may_have_run = true};
  }
  if (env_.now < step_.budget.ends) return std::nullopt;
  return Outcome{.reason = step_.tests_cut() ? Reason::cut : Reason::timeout,
                 .attempt = Attempt::unanswered,
                 .may_have_run = true};
}

Outcome CallDriver::outcome_of_reply(const std::string& error, std::size_t server) {
  Outcome outcome = error.empty()
                        ? routing::served
                        : routing::outcome_of_error(error, call_->is_script, step_.in_cluster);
  if (outcome.reply == ReplyClass::redirect) outcome.target = &topology_.routes[partner_of(server)];
  if (!request_->is_probe && (step_.to_primary || outcome.reply == ReplyClass::served)) {
    result_.reply = {.type = error.empty() ? Reply::Type::string : Reply::Type::error};
  }
  return outcome;
}

}  // namespace precog::simulation
