#pragma once

#include <map>
#include <vector>

#include "agent/alerts/alert.h"
#include "common/backoff.h"

namespace precog::agent {

// What one destination has yet to be told, and when to tell it. It holds each alert once, however
// long the destination is down.
class Outbox {
 public:
  // Well above the number of alerts that can fire at once.
  static constexpr std::size_t capacity = 512;

  struct Manner {
    // Set for a destination that forgets: each message then holds every alert that is firing.
    std::optional<Duration> repeat_every;
    // After a burst of messages, one is sent in each of these.
    int burst = 1;
    Duration pace = 1s;
  };

  struct Item {
    Alert alert;
    bool is_first =
        true;  // Whether the destination has not heard of it. It may have ended even so.
  };

  explicit Outbox(const Manner& manner) : manner_{manner} {}

  // Takes what the Grouper returns. Returns how many ended alerts were dropped for want of room.
  std::size_t add(const std::vector<Alert>& alerts);

  // The next message, worst first, if one is due. Say how it fared before asking again.
  std::vector<Item> take(Instant now);
  void delivered(Instant now, const std::vector<Item>& message);
  void failed(Instant now);

 private:
  struct Entry {
    Alert alert;
    std::size_t told_shards = 0;  // None until the destination has heard of it.

    bool is_news() const;
  };

  Manner manner_;
  std::map<std::pair<Level, std::string>, Entry> entries_;
  Backoff backoff_{2s, 30s, std::random_device{}()};
  Instant quiet_until_;
  Instant paid_until_;  // Runs ahead by one pace for each message.
  Instant delivered_at_;
};

}  // namespace precog::agent
