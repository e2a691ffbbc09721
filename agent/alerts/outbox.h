#pragma once

#include <map>
#include <vector>

#include "agent/alerts/alert.h"
#include "common/backoff.h"

namespace precog::agent {

// The alerts that one destination has yet to be sent, and when to send them. It holds each alert
// once, however long the destination is down.
class Outbox {
 public:
  // Well above the number of alerts that can fire at once.
  static constexpr std::size_t capacity = 512;

  struct Schedule {
    // Set for a destination that expires alerts. Each message then holds every alert that is
    // firing.
    std::optional<Duration> repeat_every;
    // The rate limit: `burst` messages at once, and then one in each `interval`.
    int burst = 1;
    Duration interval = 1s;
  };

  struct Item {
    Alert alert;
    // Whether this is the first that the destination hears of it. It may have ended even so.
    bool is_first = true;
  };

  explicit Outbox(const Schedule& schedule) : schedule_{schedule} {}

  // Takes what the Grouper returns. Returns how many ended alerts were dropped for want of room.
  std::size_t add(const std::vector<Alert>& alerts);

  // The next message, worst alert first, or nothing if none is due. Call delivered() or failed()
  // before taking another.
  std::vector<Item> take(Instant now);
  void delivered(Instant now, const std::vector<Item>& message);
  void failed(Instant now);

 private:
  struct Entry {
    Alert alert;
    std::size_t delivered_shards = 0;  // Zero until the alert has been delivered.

    bool needs_sending() const;
  };

  Schedule schedule_;
  std::map<std::pair<Level, std::string>, Entry> entries_;
  Backoff backoff_{2s, 30s, std::random_device{}()};
  Instant quiet_until_;
  Instant rate_limited_until_;  // Each message moves this on by one interval.
  Instant delivered_at_;
};

}  // namespace precog::agent
