#include "tests/simulation/client.h"

#include <utility>

namespace precog::simulation {

Client::Client(Environment& env, Checker& checker, const Machine& machine,
               std::vector<const Machine*> agents, std::size_t shards)
    : env_{env}, checker_{checker}, machine_{machine}, agents_{std::move(agents)} {
  for (std::size_t shard = 0; shard < shards; ++shard) names_.push_back(env.servers[shard].name);
}

void Client::advance() {
  if (!env_.runs(machine_)) return;
  if (!process_) start();
  subscription_->advance();
  if (env_.rng.one_in(5)) begin_call();
  process_->calls.remove_if([this](Call& call) { return pursue(call); });
}

void Client::kill() {
  subscription_.reset();
  process_.reset();
}

void Client::choose_again() {
  if (subscription_ && env_.runs(machine_)) subscription_->resubscribe();
}

Verdict Client::verdict(std::size_t shard) const {
  return subscription_->verdict(names_[shard]).value_or(Verdict{});
}

void Client::start() {
  checker_.started(machine_);
  subscription_.emplace(env_, checker_, machine_, agents_, names_,
                        [this](const Verdict& verdict) { follow(verdict); });
  const GateOptions options;
  process_.emplace(Process{{options.forecast_share, shards()}});
  while (process_->policies.size() < shards())
    process_->policies.emplace_back(options, env_.rng.seed());
}

void Client::follow(const Verdict& verdict) {
  checker_.received_verdict(machine_, verdict);
  const bool honoured = process_->cap.honours(verdict.shard, verdict, env_.now);
  process_->policies[env_.index_of(verdict.shard)].follow(honoured ? verdict : Verdict{}, env_.now);
}

void Client::begin_call() {
  Rng& rng = env_.rng;
  process_->calls.push_back({.shard = rng.below(shards()),
                             .intent = {.scope = all_scopes[rng.below(3)],
                                        .has_fallback = rng.one_in(2),
                                        .sheddable = rng.one_in(8),
                                        .patient = rng.one_in(4)},
                             .due = env_.now + deadline});
}

bool Client::pursue(Call& call) {
  const Instant now = env_.now;
  routing::ShardPolicy& policy = process_->policies[call.shard];
  if (!call.permit || call.permit->action == Permit::Action::hold) {
    call.permit = policy.decide(call.intent, call.due, call.permit.has_value(), now);
    checker_.decided(machine_, call);
    if (!*call.permit) return call.permit->action == Permit::Action::divert;
  }
  const Server& server = env_.servers[call.shard];
  const bool reaches = env_.connects(machine_, env_.machines[server.host]);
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
