#pragma once

#include <functional>
#include <map>
#include <optional>

#include "agent/relay/probe.h"
#include "common/descriptor.h"
#include "net/resolve.h"

namespace precog::agent {

// Sends PING in plain text and without a password, which any living server answers somehow. It
// never blocks, and has no timer: the LostShardDetector say when.
class Prober {
 public:
  std::vector<ProbeOutcome> collect();
  void send(const ProbeOrder& order);
  // Closes the connections to all other shards.
  void keep(const std::function<bool(const std::string& shard)>& wanted);

 private:
  struct Socket {
    Descriptor descriptor;
    bool connected = false;
    bool proven = false;  // Whether it has had a reply.
  };

  struct Probe {
    Resolution resolution;
    std::vector<Socket> sockets;  // To each of the shard's addresses, until one replies.
    bool unanswered = false;
  };

  static std::optional<ProbeResult> dial(const std::string& shard, Probe& probe);
  static std::optional<ProbeResult> advance(const std::string& shard, Probe& probe,
                                            std::size_t index);

  std::map<std::string, Probe> probes_;
  std::vector<ProbeOutcome> outcomes_;
};

}  // namespace precog::agent
