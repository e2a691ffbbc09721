#include "tests/simulation/redis_servers.h"

namespace precog::simulation {
namespace {

constexpr Duration loading_time = 30ms;
// What a script may return after it has written.
constexpr std::array script_errors{"TRYAGAIN later", "READONLY mode", "LOADING cargo",
                                   "CLUSTERDOWN soon", "ERR no"};
// By Refusal. A paused write gets no reply, and a full server hangs up.
constexpr std::array refusal_errors{"", "BUSY",        "", "MISCONF", "OOM", "NOREPLICAS",
                                    "", "CLUSTERDOWN", ""};

bool refuses_connections(Refusal refusal) {
  return refusal == Refusal::full || refusal == Refusal::not_accepting;
}

}  // namespace

void RedisServers::advance() {
  pending_.remove_if([this](const auto& request) { return serve(*request); });
}

bool RedisServers::serves_in_time(std::size_t server, Scope scope) const {
  return env_.servers[server].served_at == env_.now && env_.servers[server].queue_wait < deadline &&
         obstacle(server, scope) == Refusal::none;
}

Refusal RedisServers::obstacle(std::size_t server, Scope scope) const {
  if (env_.now >= env_.servers[server].refuses_until) return Refusal::none;
  const Refusal refusal = env_.servers[server].refusal;
  Scopes stopped{Scope::writes};
  if (refusal == Refusal::busy || refusal == Refusal::cluster_down)
    stopped = {Scope::reads, Scope::writes};
  if (refusal == Refusal::out_of_memory) stopped = {Scope::growth};
  if (refuses_connections(refusal)) stopped = {Scope::connects};
  return stopped.covers(scope) ? refusal : Refusal::none;
}

bool RedisServers::serve(Request& request) {
  const SimulatedServer& server = env_.servers[request.server];
  CheckedCall& call = *request.call;
  const Refusal refusal = obstacle(request.server, call.parameters.intent.scope);
  if (env_.now < server.down_until || refuses_connections(refusal)) {
    request.state = Request::State::connection_lost;
    return true;
  }
  if (server.served_at != env_.now || !env_.connects(*call.client, env_.machines[server.host]))
    return false;
  if (env_.now < request.runs_from || refusal == Refusal::write_pause) return false;

  request.error = refusal_errors[std::to_underlying(refusal)];
  if (request.error.empty()) request.error = refusal_of(request);
  if (request.error.empty() && !request.is_probe) {
    checker_.ran(call);
    if (call.is_script && env_.rng.one_in(4))
      request.error = script_errors[env_.rng.below(script_errors.size())];
  }
  const bool is_lost = env_.loses_connections && env_.rng.one_in(200);
  request.state = is_lost ? Request::State::connection_lost : Request::State::replied;
  return true;
}

std::string RedisServers::refusal_of(const Request& request) {
  if (env_.now < env_.servers[request.server].down_until + loading_time) {
    return "LOADING Redis is loading the dataset in memory";
  }
  const CheckedCall& call = *request.call;
  const bool is_primary = env_.primary_of(call.range) == request.server;
  if (!env_.is_cluster) {
    const bool may_run = is_primary || call.parameters.intent.scope == Scope::reads;
    return may_run ? "" : "READONLY You can't write against a read only replica.";
  }
  const KeyRange& range = env_.ranges[call.range];
  const bool migrating = env_.now < range.moves_at && env_.now >= range.moves_at - range.migration;
  if (!is_primary) return request.readonly || (migrating && request.asking) ? "" : "MOVED";
  if (!migrating || env_.rng.one_in(3)) return "";
  return env_.rng.one_in(2) ? "ASK" : "TRYAGAIN Multiple keys request during rehashing of slot";
}

}  // namespace precog::simulation
