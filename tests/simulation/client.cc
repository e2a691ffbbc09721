#include "tests/simulation/client.h"

#include <algorithm>
#include <utility>

namespace precog::simulation {

Client::Client(Environment& env, Checker& checker, RedisServers& servers, const Machine& machine,
               std::vector<const Machine*> agents, std::size_t shards)
    : env_{env},
      checker_{checker},
      servers_{servers},
      machine_{machine},
      agents_{std::move(agents)} {
  for (std::size_t shard = 0; shard < shards; ++shard) names_.push_back(env.servers[shard].name);
}

void Client::advance() {
  if (!env_.runs(machine_)) return;
  if (!process_) start();
  if (subscription_) subscription_->advance();
  if (env_.rng.one_in(50)) refresh_topology();
  process_->calls.remove_if([](CallDriver& call) { return call.advance(); });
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
  if (!agents_.empty()) {
    subscription_.emplace(env_, checker_, machine_, agents_, names_,
                          [this](const Verdict& verdict) { follow(verdict); });
  }
  process_.emplace(routing::ForecastCutLimiter{GateOptions{}.forecast_share, shards()});
  auto& [nodes, routes, primaries] = process_->topology;
  while (nodes.size() < shards())
    nodes.emplace_back(checker_, machine_, nodes.size(), env_.rng.seed());
  for (CheckedNode& node : nodes) {
    routes.push_back({.primary = &node,
                      .replicas = {&nodes[partner_of(node.server)]},
                      .in_cluster = env_.is_cluster});
  }
  refresh_topology();
}

void Client::follow(const Verdict& verdict) {
  checker_.received_verdict(machine_, verdict);
  process_->topology.nodes[env_.index_of(verdict.shard)].policy.follow(
      verdict, env_.now, process_->cap.honours(verdict.shard, verdict, env_.now));
}

void Client::refresh_topology() {
  auto& [nodes, routes, primaries] = process_->topology;
  primaries.clear();
  while (primaries.size() < shards()) primaries.push_back(env_.primary_of(primaries.size()));
  for (CheckedNode& node : nodes)
    node.policy.set_deposed(!std::ranges::contains(primaries, node.server));
}

std::shared_ptr<CheckedCall> Client::begin_call(const CheckedCall& like) {
  const auto call = std::make_shared<CheckedCall>(like);
  call->client = &machine_;
  call->parameters.budget = {env_.now, env_.now + deadline};
  CallDriver& driver =
      process_->calls.emplace_back(env_, checker_, servers_, process_->topology, call);
  if (driver.advance()) process_->calls.pop_back();
  return call;
}

}  // namespace precog::simulation
