#pragma once

#include <map>
#include <memory>
#include <string>

#include "tools/drill/call_context.h"
#include "tools/drill/trial_history.h"

namespace precog::drill {

// How one application process handles its calls. All its workers call it concurrently.
class Client {
 public:
  virtual ~Client() = default;
  virtual void handle(CallContext& context) = 0;
};

// A way to protect callers, with any proxy or agent that it needs already running. Flags, results
// and reports call a strategy an "arm".
class Strategy {
 public:
  struct Ports {
    std::uint16_t shard_port = 0;
    std::uint16_t fallback_port = 0;
  };
  using Setting = std::map<std::string, int, std::less<>>;  // Times are in milliseconds.

  virtual ~Strategy() = default;
  virtual std::unique_ptr<Client> make_client(int workers) = 0;
  // Whether its clients keep their own connections to the shard, at most one for each worker.
  virtual bool has_own_connections() const { return false; }
  // Where reads go, if not straight to the shard.
  virtual std::optional<std::uint16_t> proxy_port() const { return std::nullopt; }
  virtual std::vector<TimedVerdict> verdicts(Instant /*start*/) const { return {}; }
};

using StrategyFactory = std::unique_ptr<Strategy>(const Strategy::Setting&, const Strategy::Ports&);

// rival_strategies.cc
StrategyFactory start_plain, start_breaker, start_hedge, start_haproxy;
// agent_strategies.cc
StrategyFactory start_static, start_precog;

}  // namespace precog::drill
