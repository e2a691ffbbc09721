#pragma once

#include <array>
#include <map>
#include <memory>
#include <thread>

#include "redis/resp.h"
#include "tools/drill/call.h"
#include "tools/drill/concurrent_log.h"
#include "tools/lab/reserved_port.h"

namespace precog::drill {

// Simulates the database behind Redis, which is slower and has a fixed number of slots. It speaks
// RESP, so that a proxy can use it as a backup. Its service time passes on timers, so that it takes
// no CPU from the shard. Like a bounded connection pool, it refuses at once a call that would queue
// too long, so no strategy can make it collapse.
class FallbackServer {
 public:
  static constexpr int slots = 8;
  static constexpr Duration longest_queue = 40ms;
  static constexpr std::string_view reply_prefix = "FALLBACK ";  // Begins each of its replies.
  static constexpr Duration service_time(CallKind kind) { return runs_script(kind) ? 20ms : 4ms; }

  FallbackServer();

  std::uint16_t port() const { return port_.number(); }
  std::vector<Instant> arrivals() const { return arrivals_.entries(); }

 private:
  struct Peer {
    Descriptor socket;
    ReplyReader commands{1 << 16};
    Instant last_reply;
  };
  struct ScheduledReply {
    std::weak_ptr<Peer> peer;
    std::string bytes;
  };

  void serve(const std::stop_token& stop);
  void watch(int fd);
  void handle_readable(int fd);
  bool read(const std::shared_ptr<Peer>& peer);
  void admit(const std::shared_ptr<Peer>& peer, const Reply& command);

  lab::ReservedPort port_;
  Descriptor epoll_;
  std::map<int, std::shared_ptr<Peer>> peers_;
  std::array<Instant, slots> free_at_{};
  std::multimap<Instant, ScheduledReply> replies_;
  ConcurrentLog<Instant> arrivals_;
  std::jthread thread_;
};

}  // namespace precog::drill
