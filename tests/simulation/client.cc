#include "tests/simulation/client.h"

#include <precog/subscription.h>

namespace precog::simulation {
namespace {

constexpr Duration head_start = 150ms;
constexpr Duration failover_grace = 250ms;

}  // namespace

Client::Client(Stage& stage, Checker& checker, const Machine& machine,
               const std::vector<Agent*>& agents, std::size_t shards)
    : stage_{stage}, checker_{checker}, machine_{machine} {
  for (std::size_t shard = 0; shard < shards; ++shard) names_.push_back(stage.servers[shard].name);
  const Streams::Request request{.shards = names_, .heartbeat = SubscriptionOptions{}.heartbeat};
  for (Agent* agent : agents) links_.push_back(&agent->link_to(machine, request));
}

void Client::advance() {
  if (!stage_.runs(machine_)) return;
  if (!process_) start();
  listen();
  if (stage_.dice.one_in(5)) begin_call();
  process_->calls.remove_if([this](Call& call) { return pursue(call); });
}

void Client::kill() {
  for (Stream* link : links_) link->hang_up();
  current_ = nullptr;
  process_.reset();
}

Verdict Client::verdict(std::size_t shard) const {
  return process_->table.find(names_[shard]).value_or(Verdict{});
}

void Client::start() {
  checker_.started(machine_);
  const GateOptions options;
  process_.emplace(Process{PauseDetector{stage_.now}, {options.forecast_share, shards()}});
  while (process_->policies.size() < shards())
    process_->policies.emplace_back(options, static_cast<std::uint32_t>(stage_.dice.roll()));
  turn_ = stage_.dice.below(links_.size());
  dial_at_ = {};
}

void Client::listen() {
  const Instant now = stage_.now;
  Process& process = *process_;
  process.pauses.wake(process.wake_at, now);
  process.wake_at = now + longest_idle;
  for (Stream* link : links_) {
    while (const auto event = link->read(process.pauses)) handle(*link, *event);
    process.wake_at = std::min(process.wake_at, link->silent_at());
  }
  follow(process.table.lapse_leases(now));
  if (now >= process.blind_at) {
    process.blind_at = Instant::max();
    follow(process.table.lose_agent());
  }
  if (now < dial_at_) return;
  dial_at_ = now + head_start;
  if (Stream* next = links_[++turn_ % links_.size()]; !next->is_open()) next->dial();
}

void Client::handle(Stream& link, const Streams::Event& event) {
  if (event.kind != Streams::Event::Kind::update) {
    link.hang_up();
    if (&link != current_) return;
    current_ = nullptr;
    dial_at_ = stage_.now;
    process_->blind_at = stage_.now + (links_.size() > 1 ? failover_grace : 0s);
    return;
  }
  if (std::exchange(current_, &link) != &link) {
    for (Stream* other : links_) {
      if (other != &link) other->hang_up();
    }
    process_->table.change_stream(names_);
    process_->blind_at = dial_at_ = Instant::max();
  }
  follow(process_->table.apply(event.update, stage_.now));
}

void Client::follow(const std::vector<Verdict>& news) {
  for (const Verdict& verdict : news) {
    checker_.believed(machine_, verdict);
    const bool honoured = process_->cap.honours(verdict.shard, verdict, stage_.now);
    process_->policies[stage_.index_of(verdict.shard)].follow(honoured ? verdict : Verdict{},
                                                              stage_.now);
  }
}

void Client::begin_call() {
  Dice& dice = stage_.dice;
  process_->calls.push_back({.shard = dice.below(shards()),
                             .intent = {.scope = all_scopes[dice.below(3)],
                                        .has_fallback = dice.one_in(2),
                                        .sheddable = dice.one_in(8),
                                        .patient = dice.one_in(4)},
                             .due = stage_.now + deadline});
}

bool Client::pursue(Call& call) {
  const Instant now = stage_.now;
  routing::ShardPolicy& policy = process_->policies[call.shard];
  if (!call.permit || call.permit->action == Permit::Action::hold) {
    call.permit = policy.decide(call.intent, call.due, call.permit.has_value(), now);
    checker_.decided(machine_, call);
    if (!*call.permit) return call.permit->action == Permit::Action::divert;
  }
  const Server& server = stage_.servers[call.shard];
  const bool reaches = stage_.connects(machine_, stage_.machines[server.host]);
  Attempt attempt = Attempt::unanswered;
  if (reaches && server.served_at == now) {
    attempt = Attempt::answered;
  } else if (reaches && now < server.down_until) {
    attempt = Attempt::not_run;
  } else if (now < call.due) {
    return false;
  }
  policy.record(*call.permit, attempt, now);
  checker_.recorded(machine_, call, attempt, policy.tripped(call.intent.scope));
  return true;
}

}  // namespace precog::simulation
