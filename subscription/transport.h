#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/backoff.h"
#include "net/address.h"
#include "proto/update.h"

namespace precog {

using StreamId = std::uint64_t;  // Never 0.

struct StreamRequest {
  std::vector<std::string> shards;  // Empty means all.
  std::chrono::milliseconds heartbeat{};
  int missed_heartbeats = 3;  // The stream counts as silent after this many.
};

struct StreamEvent {
  // A silent stream stays open, and may deliver updates again. One that has ended is gone.
  enum class Kind { update, silent, ended };
  Kind kind;
  StreamId stream;
  // Its leases leave out any time that it may have spent waiting for this process.
  Update update;
  std::string failure;  // Why the stream ended, for people.
};

struct AgentAddress {
  Endpoint endpoint;        // Numeric, or a unix socket.
  std::string server_name;  // The host name that resolved to it, for TLS to verify.
  bool is_default = false;  // Nobody named it, so its owner must be checked.
};

// What the agents' names resolve to at present.
struct ResolvedAgents {
  std::map<std::string, AgentAddress> addresses;  // By Endpoint::name().
  bool pending = false;                           // Whether a name's first look-up is unfinished.
  std::string failure;  // Why some name's last look-up failed; empty if none did.
};

// All that Subscriber and UpstreamSupervisor ask of the network: gRPC and DNS in the product, and a
// model in the simulation. No call blocks. Its owner waits for the streams' events and passes them
// on.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual ResolvedAgents look_up(Instant now) = 0;
  virtual StreamId open(const AgentAddress& agent, const StreamRequest& request) = 0;
  // No more events come from the stream. An unknown id is ignored.
  virtual void close(StreamId stream) = 0;
};

// How often to call look_up() while its result is pending.
inline constexpr Duration pending_look_up_interval = 5ms;

// The waits before dialling again after a stream has failed.
inline Backoff redial_backoff(std::uint32_t seed) { return {50ms, 1s, seed}; }

}  // namespace precog
