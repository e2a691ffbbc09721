#pragma once

#include <string>

#include "common/time.h"

// What passes between a relay's decisions and the Prober, which has the sockets.
namespace precog::agent {

// While any probe is out, the sockets are read this often.
inline constexpr Duration probe_tick = 5ms;

struct ProbeRequest {
  std::string shard;
  bool redial = false;  // Whether to give up any connection that there is.
};

enum class ProbeResult {
  reply,        // Any bytes at all.
  hang_up,      // It closed a new connection, as a TLS server does.
  failure,      // Refused, reset or unreachable: no reply will come.
  not_sent,     // Its name is still being looked up.
  local_error,  // The fault is this relay's.
};

struct ShardProbeResult {
  std::string shard;
  ProbeResult result;
};

}  // namespace precog::agent
