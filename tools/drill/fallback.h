#pragma once

#include <array>
#include <map>
#include <memory>
#include <thread>

#include "redis/resp.h"
#include "tools/drill/call.h"
#include "tools/drill/journal.h"
#include "tools/lab/scratch.h"

namespace precog::drill {

// The database behind Redis: slower, and with only so many slots. It speaks Redis's protocol, so
// that a proxy can use it as a backup, and it spends its service time on timers, so that it takes
// no CPU from the shard. A call that would queue too long is refused at once, as by a bounded
// connection pool, so no arm can make it collapse.
class Fallback {
 public:
  static constexpr int slots = 8;
  static constexpr Duration longest_queue = 40ms;
  static constexpr std::string_view signature = "FALLBACK ";  // Begins each of its replies.
  static constexpr Duration service_time(Kind kind) { return runs_script(kind) ? 20ms : 4ms; }

  Fallback();

  std::uint16_t port() const { return port_.number(); }
  std::vector<Instant> arrivals() const { return arrivals_.entries(); }

 private:
  struct Peer {
    Descriptor socket;
    ReplyReader commands{1 << 16};
    Instant last_reply;
  };
  struct Answer {
    std::weak_ptr<Peer> peer;
    std::string bytes;
  };

  void serve(const std::stop_token& stop);
  void watch(int fd);
  void attend(int fd);
  bool read(const std::shared_ptr<Peer>& peer);
  void admit(const std::shared_ptr<Peer>& peer, const Reply& command);

  lab::ReservedPort port_;
  Descriptor epoll_;
  std::map<int, std::shared_ptr<Peer>> peers_;
  std::array<Instant, slots> free_at_{};
  std::multimap<Instant, Answer> answers_;
  Journal<Instant> arrivals_;
  std::jthread thread_;
};

}  // namespace precog::drill
