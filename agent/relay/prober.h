#pragma once

#include <map>

#include "agent/relay/inquests.h"
#include "transport/descriptor.h"
#include "transport/resolve.h"

namespace precog::agent {

// Sends PING in plain text and without a password, which any living server answers somehow. It
// never blocks, and has no timer: the Inquests say when.
class Prober {
 public:
  explicit Prober(Inquests& inquests) : inquests_{inquests} {}

  // Reads what has come, lets the inquests tick, and sends what they order.
  void tick(Instant now);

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

  void send(const Inquests::Order& order, Instant now);
  static std::optional<ProbeResult> dial(const std::string& shard, Probe& probe);
  static std::optional<ProbeResult> advance(const std::string& shard, Probe& probe,
                                            std::size_t index);

  Inquests& inquests_;
  std::map<std::string, Probe> probes_;
};

}  // namespace precog::agent
