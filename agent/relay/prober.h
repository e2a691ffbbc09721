#pragma once

#include <functional>
#include <map>
#include <optional>

#include "agent/relay/probe.h"
#include "common/descriptor.h"
#include "net/resolve.h"

namespace precog::agent {

// Sends PING in plain text and without a password, which any living server answers somehow. It
// never blocks, and has no timer: the LostShardDetector says when to probe.
class Prober {
 public:
  std::vector<ShardProbeResult> collect();
  void send(const ProbeRequest& request);
  // Closes the connections to all other shards.
  void keep_only(const std::function<bool(const std::string& shard)>& wanted);

 private:
  struct Socket {
    Descriptor descriptor;
    bool connected = false;
    bool has_replied = false;
  };

  struct Probe {
    Resolution resolution;
    std::vector<Socket> sockets;  // To all the shard's addresses at once, until one replies.
    bool unanswered = false;
  };

  static std::optional<ProbeResult> dial(const std::string& shard, Probe& probe);
  static std::optional<ProbeResult> advance(const std::string& shard, Probe& probe,
                                            std::size_t index);

  std::map<std::string, Probe> probes_;
  std::vector<ShardProbeResult> outcomes_;
};

}  // namespace precog::agent
