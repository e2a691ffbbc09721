#include "client/store/batch_runner.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <thread>

#include "client/store/topology_follower.h"
#include "common/clock.h"
#include "common/text.h"
#include "routing/replica_info.h"

namespace precog::client {
namespace {

using routing::Outcome;
using routing::ReplyClass;
using StepKind = routing::Step::Kind;

// What one slow shard may cost the others of a pipeline, as a share of the attempt's time.
constexpr double brief_share = 1.0 / 20;

bool runs_script(Command command) {
  const std::string name = lower_case(command.front());
  return name.starts_with("eval") || name.starts_with("fcall");
}

bool lead_to_the_same_step(const Outcome& a, const Outcome& b) {
  return a.reply == b.reply && a.attempt == b.attempt && a.may_have_run == b.may_have_run &&
         a.target == b.target;
}

routing::CallStateMachine machine_for(const Batch& batch, Instant now) {
  return {batch.call, *batch.route, static_cast<std::uint32_t>(now.time_since_epoch().count()),
          now};
}

}  // namespace

BatchRunner::BatchRunner(const Batch& batch) : BatchRunner{batch, clock_now()} {}

BatchRunner::BatchRunner(const Batch& batch, Instant now)
    : batch_{batch}, first_{.machine = machine_for(batch, now)} {
  first_.step = first_.machine.start(now);
}

void BatchRunner::send_ahead() {
  if (first_.step.kind == StepKind::send) send(first_, true);
}

bool BatchRunner::receive_briefly() {
  if (!sending_) return false;
  receive(first_, brief_share);
  return sending_->replies == size_of(first_) && sending_->refusals.empty();
}

void BatchRunner::finish() {
  // Parts take turns at each sleep, so that one which keeps backing off does not starve the rest.
  const auto is_done = [](const Part& part) { return part.step.kind == StepKind::done; };
  do {
    run_until_sleep(first_);
    for (Part& part : others_) run_until_sleep(part);
  } while (!is_done(first_) || !std::ranges::all_of(others_, is_done));
  fill_in_results(first_);
  for (const Part& part : others_) fill_in_results(part);
}

std::size_t BatchRunner::size_of(const Part& part) const {
  return part.indices.empty() ? batch_.commands.size() : part.indices.size();
}

std::size_t BatchRunner::index_in_batch(const Part& part, std::size_t position) {
  return part.indices.empty() ? position : part.indices[position];
}

void BatchRunner::run_until_sleep(Part& part) {
  auto& [machine, step, indices] = part;
  do {
    switch (step.kind) {
      case StepKind::send:
        if (!sending_ || sending_->trip.is_unsent()) send(part, false);
        receive(part, 1);
        finish_sending(part);
        break;
      case StepKind::hold:
        server_of(step.node).wait_while_held(batch_.call.intent.scope, step.until);
        step = machine.on_wake(clock_now());
        break;
      case StepKind::sleep:
        std::this_thread::sleep_until(step.until);
        step = machine.on_wake(clock_now());
        break;
      case StepKind::look_up:
        step = machine.on_route(current_route(index_in_batch(part, 0)), clock_now());
        break;
      case StepKind::fall_back: {
        const Outcome outcome = ask_fallback();
        step = machine.on_outcome(outcome, clock_now());
        break;
      }
      case StepKind::done: return;
    }
  } while (step.kind != StepKind::sleep);
}

void BatchRunner::send(const Part& part, bool only_if_idle) {
  RoundTrip& trip = sending_.emplace(part.step, batch_.blocks).trip;
  if (part.indices.empty() && !part.step.check_replica)
    return trip.send(batch_.commands, only_if_idle);
  std::vector<Command> commands;
  if (part.step.check_replica) commands.emplace_back(info_replication);
  for (std::size_t position = 0; position < size_of(part); ++position) {
    commands.push_back(batch_.commands[index_in_batch(part, position)]);
  }
  trip.send(commands, only_if_idle);
}

void BatchRunner::receive(const Part& part, double share) {
  auto& [trip, replies, replica_is_fit, refusals] = *sending_;
  while (replies < size_of(part)) {
    auto reply = trip.receive(share);
    if (!reply) return;
    if (part.step.check_replica && !replica_is_fit) {
      replica_is_fit = routing::is_fit_by_info(reply->text);
      continue;
    }
    const std::size_t position = replies++;
    const std::size_t index = index_in_batch(part, position);
    if (reply->is_error() || replica_is_fit == false) {
      const Outcome outcome = replica_is_fit == false ? Outcome{.reply = ReplyClass::unavailable,
                                                                .attempt = Attempt::answered}
                                                      : outcome_of_reply(*reply, index, part.step);
      if (outcome.reply != ReplyClass::served) refusals.emplace_back(position, outcome);
      if (outcome.reply != ReplyClass::served && !part.step.to_primary) continue;
    }
    batch_.results[index].reply = *std::move(reply);
  }
}

Outcome BatchRunner::outcome_of_reply(const Reply& reply, std::size_t index,
                                      const routing::Step& step) {
  const bool from_script = runs_script(batch_.commands[index]);
  Outcome outcome = routing::outcome_of_error(reply.text, from_script, step.in_cluster);
  if (outcome.reply != ReplyClass::redirect || batch_.topology == nullptr) return outcome;

  const Endpoint& asked = server_of(step.node).pool().settings().address.endpoint;
  const auto redirect = parse_redirection(reply, asked);
  // Redis itself names the key's slot, and another node.
  const bool is_plausible =
      redirect && redirect->slot == key_slot(batch_.keys[index]) && redirect->target != asked;
  if (from_script && !is_plausible) return routing::served;
  if (!outcome.asking) batch_.topology->refresh_soon();
  if (redirect && step.to_primary) outcome.target = route_to(redirect->target);
  return outcome;
}

// Reports the attempt to the gate, once however many commands it carried, and takes the next step.
void BatchRunner::finish_sending(Part& part) {
  const routing::Step& step = part.step;
  ShardGate& gate = server_of(step.node).gate();
  if (sending_->replies == size_of(part) && sending_->refusals.empty()) {
    sending_.reset();
    gate.report(step.permit, Attempt::answered);
    part.step = part.machine.on_outcome(routing::served, clock_now());
    return;
  }

  std::vector outcomes(sending_->replies, routing::served);
  Attempt attempt = Attempt::answered;
  for (const auto& [position, outcome] : sending_->refusals) {
    outcomes[position] = outcome;
    if (outcome.attempt != Attempt::answered) attempt = outcome.attempt;
  }
  for (std::size_t position = outcomes.size(); position < size_of(part); ++position) {
    outcomes.push_back(sending_->trip.failure());
    attempt = outcomes.back().attempt;
    if (!step.to_primary) continue;
    Result& result = batch_.results[index_in_batch(part, position)];
    if (!fallback_failed_ && !sending_->trip.detail().empty())
      result.detail = sending_->trip.detail();
  }
  sending_.reset();
  gate.report(step.permit, attempt);
  split(part, outcomes);
}

// Gives each different outcome a part of its own, with a copy of the state machine.
void BatchRunner::split(Part& part, const std::vector<Outcome>& outcomes) {
  struct Group {
    Outcome outcome;
    std::vector<std::size_t> indices;
  };
  std::vector<Group> groups;
  // Parts run in turn, so a command may not join one that runs before the last with its key.
  std::map<std::string_view, std::size_t> last_group_of_key;
  for (const auto& [position, outcome] : std::views::enumerate(outcomes)) {
    const std::size_t index = index_in_batch(part, position);
    const bool is_over = outcome.reply == ReplyClass::served;
    std::size_t& last = last_group_of_key[batch_.keys.empty() ? "" : batch_.keys[index]];
    std::size_t chosen = is_over ? 0 : last;
    while (chosen < groups.size() && !lead_to_the_same_step(groups[chosen].outcome, outcome))
      ++chosen;
    if (chosen == groups.size()) groups.push_back({outcome});
    groups[chosen].outcome.asking |= outcome.asking;
    groups[chosen].indices.push_back(index);
    if (!is_over) last = chosen;
  }

  const routing::CallStateMachine before = part.machine;
  for (Group& group : groups) {
    Part& next = &group == &groups.front() ? part : others_.emplace_back(before);
    next.indices = std::move(group.indices);
    next.step = next.machine.on_outcome(group.outcome, clock_now());
  }
}

Outcome BatchRunner::ask_fallback() {
  Result answer = (*batch_.fallback)(batch_.call.budget.ends);
  fallback_failed_ = answer.reason != Reason::none;
  if (fallback_failed_) {
    batch_.results.front().detail = std::move(answer.detail);
    return {};
  }
  batch_.results.front() = std::move(answer);
  return routing::served;
}

const Route& BatchRunner::current_route(std::size_t index) {
  if (batch_.topology == nullptr) return *batch_.route;
  return snapshots_.emplace_back(batch_.topology->registry().snapshot())
      ->router.route(batch_.keys[index]);
}

const Route* BatchRunner::route_to(const Endpoint& endpoint) {
  const std::string name = endpoint.name();
  if (snapshots_.empty() || !snapshots_.back()->servers.contains(name)) {
    batch_.topology->add_redirect_target(endpoint);
    snapshots_.push_back(batch_.topology->registry().snapshot());
  }
  const RoutingTable& table = *snapshots_.back();
  const auto route = std::ranges::find(table.router.routes(), name, &Route::name);
  if (route != table.router.routes().end()) return &*route;
  const auto server = table.servers.find(name);
  return server == table.servers.end() ? nullptr : &server->second->direct_route();
}

void BatchRunner::fill_in_results(const Part& part) {
  for (std::size_t position = 0; position < size_of(part); ++position) {
    Result& result = batch_.results[index_in_batch(part, position)];
    part.machine.fill_in(result);
    if (result.source == Result::Source::none) {
      result.reply = {};
      if (result.detail.empty()) result.detail = batch_.route->error;
    } else if (result.reason == Reason::none || result.answered()) {
      result.detail.clear();
    }
  }
  const Reason reason = batch_.results[index_in_batch(part, 0)].reason;
  if (reason != Reason::none && batch_.topology != nullptr && routing::suggests_failover(reason)) {
    batch_.topology->refresh_soon();
  }
}

Result run_on(Server& server, Command command, const Intent& intent,
              const routing::TimeBudget& budget) {
  Result result;
  BatchRunner{{.route = &server.direct_route(),
               .commands = {&command, 1},
               .results = {&result, 1},
               .call = {intent, budget}}}
      .finish();
  return result;
}

Result try_once(Server& server, Command command, Scope scope, const routing::TimeBudget& budget) {
  return run_on(server, command, {.scope = scope, .has_fallback = true}, budget);
}

}  // namespace precog::client
