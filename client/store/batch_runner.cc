#include "client/store/batch_runner.h"

#include <algorithm>
#include <map>
#include <random>
#include <ranges>
#include <set>
#include <thread>
#include <utility>

#include "client/store/topology_follower.h"
#include "common/clock.h"
#include "common/text.h"
#include "routing/probe.h"
#include "routing/replication_info.h"

namespace precog::client {
namespace {

using routing::Outcome;
using routing::ReplyClass;
using StepKind = routing::Step::Kind;

// What one slow shard may cost the others of a pipeline, as a share of the attempt's time.
constexpr double brief_share = 1.0 / 20;

constexpr Outcome unfit_replica{.reply = ReplyClass::unavailable, .attempt = Attempt::answered};

bool runs_script(Command command) {
  const std::string name = lower_case(command.front());
  return name.starts_with("eval") || name.starts_with("fcall");
}

bool lead_to_the_same_step(const Outcome& a, const Outcome& b) {
  const auto target = [](const Outcome& of) {
    return of.target == nullptr ? nullptr : of.target->primary;
  };
  return a.reply == b.reply && a.attempt == b.attempt && a.may_have_run == b.may_have_run &&
         target(a) == target(b);
}

}  // namespace

BatchRunner::BatchRunner(Batch batch) : batch_{std::move(batch)} {
  thread_local std::minstd_rand seeds{std::random_device{}()};
  const Instant now = clock_now();
  Part& whole = parts_.emplace_back(routing::CallStateMachine{
      batch_.call, *batch_.route, static_cast<std::uint32_t>(seeds()), now});
  whole.indices = std::move(batch_.indices);
  whole.step = whole.machine.start(now);
}

void BatchRunner::send_ahead() {
  if (parts_.front().step.kind == StepKind::send) send(parts_.front(), true);
}

bool BatchRunner::receive_briefly() {
  if (!sending_) return false;
  receive(parts_.front(), brief_share);
  return sending_->replies == commands_of(parts_.front()).size() && sending_->refusals.empty();
}

// A part that must sleep lets later ones go first, unless they share a key with it.
void BatchRunner::finish() {
  while (!parts_.empty()) {
    std::set<std::string_view> waiting_keys;
    for (auto part = parts_.begin(); part != parts_.end();) {
      const auto must_wait = [&](std::size_t index) {
        return waiting_keys.contains(key_at(index));
      };
      if (std::ranges::none_of(part->indices, must_wait)) run_until_sleep(part);
      if (!part->outcome && part->step.kind == StepKind::done) {
        fill_in_results(*part);
        part = parts_.erase(part);
        continue;
      }
      for (const std::size_t index : part->indices) waiting_keys.insert(key_at(index));
      ++part;
    }
  }
}

void BatchRunner::run_until_sleep(PartIterator part) {
  auto& [machine, step, indices, outcome] = *part;
  do {
    if (outcome) {
      step = machine.on_outcome(*std::exchange(outcome, std::nullopt), clock_now());
      continue;
    }
    switch (step.kind) {
      case StepKind::send:
        if (!sending_ || sending_->trip.is_unsent()) send(*part, false);
        receive(*part, 1);
        finish_sending(part);
        break;
      case StepKind::probe: {
        const Attempt attempt = probe(*part);
        server_of(step.node).gate().report(step.permit, attempt);
        step = machine.on_probe(attempt, clock_now());
        break;
      }
      case StepKind::hold:
        server_of(step.node).wait_while_held(batch_.call.intent.scope, step.until);
        step = machine.on_wake(clock_now());
        break;
      case StepKind::sleep:
        std::this_thread::sleep_until(step.until);
        step = machine.on_wake(clock_now());
        break;
      case StepKind::look_up: step = machine.on_route(split_by_route(part), clock_now()); break;
      case StepKind::fall_back: outcome = ask_fallback(); break;
      case StepKind::done: return;
    }
  } while (step.kind != StepKind::sleep);
}

Attempt BatchRunner::probe(const Part& part) const {
  const std::size_t index = commands_of(part).index_at(0);
  // With one shard nobody has looked for the key, but it is nearly always the first argument.
  std::string_view key = key_at(index);
  if (key.empty() && batch_.commands[index].size() > 1) key = batch_.commands[index][1];
  const Scope scope = part.step.intent.scope;
  const auto words = routing::probe_command(scope, key);
  const Command command{words};
  for (;;) {
    RoundTrip trip{part.step, false};
    trip.send({.commands = {&command, 1}}, false);
    if (Reply reply; trip.receive(reply, 1)) return routing::attempt_of_probe(scope, reply);
    if (!trip.failure().permit_outdated) return Attempt::unanswered;
  }
}

void BatchRunner::send(const Part& part, bool only_if_idle) {
  sending_.emplace(part.step, batch_.blocks).trip.send(commands_of(part), only_if_idle);
}

void BatchRunner::receive(const Part& part, double share) {
  auto& [trip, replies, replica_is_fit, refusals] = *sending_;
  Reply from_alternate;  // It replaces the primary's error only if it serves the command.
  if (part.step.check_replica && !replica_is_fit) {
    if (!trip.receive(from_alternate, share)) return;
    replica_is_fit = routing::is_fit_by_info(from_alternate.text);
  }
  for (const std::size_t size = commands_of(part).size(); replies < size; ++replies) {
    const std::size_t index = commands_of(part).index_at(replies);
    Result& result = batch_.results[index];
    Reply& reply = part.step.to_primary ? result.reply : from_alternate;
    if (!trip.receive(reply, share)) return;
    if (part.step.to_primary && !fallback_failed_) result.detail.clear();
    if (reply.is_error() || replica_is_fit == false) {
      const Outcome outcome =
          replica_is_fit == false ? unfit_replica : outcome_of_reply(reply, index, part.step);
      if (outcome.reply != ReplyClass::served) {
        refusals.emplace_back(replies, outcome);
        continue;
      }
    }
    if (part.step.to_primary) continue;
    result.reply = std::exchange(from_alternate, {});
    result.detail.clear();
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
void BatchRunner::finish_sending(PartIterator part) {
  const routing::Step& step = part->step;
  ShardGate& gate = server_of(step.node).gate();
  const bool has_all_replies = sending_->replies == commands_of(*part).size();
  Outcome served = routing::served;
  served.from_replica = has_all_replies && sending_->trip.met_replica();
  if (served.from_replica && batch_.topology != nullptr) batch_.topology->refresh_soon();
  Permit permit = step.permit;
  if (batch_.blocks) permit.time_left = {};  // A wait for data is no sign of a queue.
  if (has_all_replies && sending_->refusals.empty()) {
    sending_.reset();
    gate.report(permit, Attempt::answered);
    part->step = part->machine.on_served(served.from_replica);
    return;
  }

  std::vector outcomes(sending_->replies, served);
  Attempt attempt = Attempt::answered;
  for (const auto& [position, outcome] : sending_->refusals) {
    outcomes[position] = outcome;
    if (outcome.attempt != Attempt::answered) attempt = outcome.attempt;
  }
  for (std::size_t position = outcomes.size(); position < commands_of(*part).size(); ++position) {
    outcomes.push_back(sending_->trip.failure());
    attempt = outcomes.back().attempt;
    if (!step.to_primary) continue;
    Result& result = batch_.results[commands_of(*part).index_at(position)];
    if (!fallback_failed_ && !sending_->trip.detail().empty())
      result.detail = sending_->trip.detail();
  }
  sending_.reset();
  gate.report(permit, attempt);
  split_by_outcome(part, outcomes);
}

// Gives each different outcome a part of its own, with a copy of the state machine.
void BatchRunner::split_by_outcome(PartIterator part, const std::vector<Outcome>& outcomes) {
  struct Group {
    Outcome outcome;
    std::vector<std::size_t> indices;
  };
  std::vector<Group> groups;
  // Parts run in turn, so a command may not join one that runs before the last with its key.
  std::map<std::string_view, std::size_t> last_group_of_key;
  for (const auto& [position, outcome] : std::views::enumerate(outcomes)) {
    const std::size_t index = commands_of(*part).index_at(position);
    const bool is_over = outcome.reply == ReplyClass::served;
    std::size_t& last = last_group_of_key[key_at(index)];
    std::size_t chosen = is_over ? 0 : last;
    while (chosen < groups.size() && !lead_to_the_same_step(groups[chosen].outcome, outcome))
      ++chosen;
    if (chosen == groups.size()) groups.push_back({outcome});
    groups[chosen].outcome.asking |= outcome.asking;
    groups[chosen].indices.push_back(index);
    if (!is_over) last = chosen;
  }

  const auto next = std::next(part);
  for (Group& group : groups | std::views::drop(1)) {
    parts_.insert(next, {part->machine, {}, std::move(group.indices), group.outcome});
  }
  part->indices = std::move(groups.front().indices);
  part->outcome = groups.front().outcome;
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

// Returns the present route of the part's first key. Commands on other routes get a new part.
const Route& BatchRunner::split_by_route(PartIterator part) {
  if (batch_.topology == nullptr) return *batch_.route;
  const KeyRouter& router = snapshots_.emplace_back(batch_.topology->registry().snapshot())->router;
  const Route& route = router.route(key_at(commands_of(*part).index_at(0)));
  std::vector<std::size_t> here;
  std::vector<std::size_t> elsewhere;
  for (std::size_t position = 0; position < commands_of(*part).size(); ++position) {
    const std::size_t index = commands_of(*part).index_at(position);
    (&router.route(key_at(index)) == &route ? here : elsewhere).push_back(index);
  }
  part->indices = std::move(here);
  if (!elsewhere.empty())
    parts_.insert(std::next(part), {part->machine, part->step, std::move(elsewhere)});
  return route;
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
  for (std::size_t position = 0; position < commands_of(part).size(); ++position) {
    const std::size_t index = commands_of(part).index_at(position);
    Result& result = batch_.results[index];
    part.machine.fill_in(result,
                         batch_.scopes.empty() ? batch_.call.intent.scope : batch_.scopes[index]);
    if (result.source == Result::Source::none) {
      result.reply = {};
      if (result.detail.empty() && result.reason == Reason::unavailable)
        result.detail = batch_.route->error;
    } else if (result.reason == Reason::none || result.answered()) {
      result.detail.clear();
    }
  }
  const Reason reason = batch_.results[commands_of(part).index_at(0)].reason;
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
