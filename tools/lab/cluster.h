#pragma once

#include <chrono>
#include <deque>

#include "tools/lab/redis_server.h"
#include "tools/lab/reserved_port.h"

namespace precog::lab {

// A real Redis Cluster on loopback, ready for use. It takes two seconds to start, because Redis
// keeps a new Cluster down for that long.
class Cluster {
 public:
  struct Options {
    std::size_t primaries = 3;
    std::size_t replicas = 1;  // Of each primary.
    std::chrono::milliseconds node_timeout{15'000};
    std::vector<std::string> arguments;  // For every server.
  };

  explicit Cluster(Options options);

  // These go by the roles at the start. The slots are divided evenly, in order.
  RedisServer& primary(std::size_t shard) { return node(shard); }
  RedisServer& replica(std::size_t shard, std::size_t which = 0) {
    return node((which + 1) * options_.primaries + shard);
  }
  RedisServer& node(std::size_t index) { return servers_.at(index); }
  std::size_t size() const { return servers_.size(); }

  // A key that starts with `prefix`, in a slot that the shard had at the start.
  std::string key_on(std::size_t shard, const std::string& prefix = "key") const;

  // A primary with no slots, known to all the others.
  RedisServer& add_node();
  // Returns once the replica has synced and every node knows its role.
  void replicate(RedisServer& replica, RedisServer& primary);

  // A slot moves in these steps, between which clients meet ASK and TRYAGAIN.
  static void begin_move(std::uint16_t slot, RedisServer& from, RedisServer& to);
  static void move_key(const std::string& key, RedisServer& from, RedisServer& to);
  static void finish_move(std::uint16_t slot, RedisServer& from, RedisServer& to);

  static std::string id_of(const RedisServer& node) { return node.call({"CLUSTER", "MYID"}).text; }

 private:
  RedisServer& start_node();
  void meet_all();
  void meet(const RedisServer& server, std::size_t other);
  void await_replica(RedisServer& replica, RedisServer& primary);
  std::size_t first_slot(std::size_t shard) const;

  Options options_;
  std::deque<ReservedPort> bus_ports_;
  std::deque<RedisServer> servers_;
};

}  // namespace precog::lab
