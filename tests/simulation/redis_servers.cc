#include "tests/simulation/redis_servers.h"

namespace precog::simulation {
namespace {

constexpr Duration loading_time = 30ms;
// What a script may return after it has written.
constexpr std::array script_errors{"TRYAGAIN later", "READONLY mode", "LOADING cargo",
                                   "CLUSTERDOWN soon", "ERR no"};

}  // namespace

void RedisServers::advance() {
  pending_.remove_if([this](const auto& request) { return serve(*request); });
}

bool RedisServers::serve(Request& request) {
  const SimulatedServer& server = env_.servers[request.server];
  CheckedCall& call = *request.call;
  if (env_.now < server.down_until) {
    request.state = Request::State::connection_lost;
    return true;
  }
  if (server.served_at != env_.now || !env_.connects(*call.client, env_.machines[server.host]))
    return false;

  request.error = refusal_of(request);
  if (request.error.empty()) {
    checker_.ran(call);
    if (call.is_script && env_.rng.one_in(4))
      request.error = script_errors[env_.rng.below(script_errors.size())];
  }
  request.state = env_.rng.one_in(200) ? Request::State::connection_lost : Request::State::replied;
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
