#pragma once

#include <chrono>
#include <deque>

#include "tools/lab/redis_server.h"

namespace precog::lab {

// A real primary, its replicas and the Sentinels that watch them, on loopback and ready to fail
// over. Sentinels take two seconds to find each other, so one alone starts soonest.
class SentinelSet {
 public:
  struct Options {
    std::string name = "shard";
    std::size_t replicas = 1;
    std::size_t sentinels = 3;
    std::size_t quorum = 0;  // 0 for a majority.
    std::chrono::milliseconds down_after{30'000};
    std::string password;  // Of the servers.
    std::string sentinel_password;
  };

  explicit SentinelSet(Options options);

  const std::string& name() const { return options_.name; }
  // These go by the roles at the start.
  RedisServer& primary() { return servers_.front(); }
  RedisServer& replica(std::size_t which = 0) { return servers_.at(which + 1); }
  RedisServer& sentinel(std::size_t which = 0) { return sentinels_.at(which); }

  // Returns once that Sentinel has promoted the replica.
  void fail_over(std::size_t by = 0);

 private:
  Options options_;
  std::deque<RedisServer> servers_;
  std::deque<RedisServer> sentinels_;
};

}  // namespace precog::lab
