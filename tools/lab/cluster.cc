#include "tools/lab/cluster.h"

#include <algorithm>

#include "redis/topology.h"
#include "tools/lab/eventually.h"

namespace precog::lab {
namespace {

using std::to_string;

std::vector<Group> groups_known_to(const RedisServer& node) {
  return parse_cluster(node.call({"CLUSTER", "NODES"}).text, {},
                       parse_redis_address(node.address()))
      .groups;
}

}  // namespace

Cluster::Cluster(Options options) : options_{std::move(options)} {
  const std::size_t primaries = options_.primaries;
  for (std::size_t i = 0; i < primaries * (1 + options_.replicas); ++i) {
    const RedisServer& server = start_node();
    server.call({"CLUSTER", "SET-CONFIG-EPOCH", to_string(i + 1)});
    if (i >= primaries) continue;
    server.call(
        {"CLUSTER", "ADDSLOTSRANGE", to_string(first_slot(i)), to_string(first_slot(i + 1) - 1)});
  }
  meet_all();
  for (std::size_t i = primaries; i < size(); ++i) {
    node(i).call({"CLUSTER", "REPLICATE", id_of(node(i % primaries))});
  }
  for (std::size_t i = primaries; i < size(); ++i) await_replica(node(i), node(i % primaries));
  for (const RedisServer& server : servers_) {
    await("the Cluster to come up",
          [&] { return server.reply_contains({"CLUSTER", "INFO"}, "state:ok"); });
  }
}

std::string Cluster::key_on(std::size_t shard, const std::string& prefix) const {
  for (int n = 0;; ++n) {
    std::string key = prefix + to_string(n);
    if (key_slot(key) >= first_slot(shard) && key_slot(key) < first_slot(shard + 1)) return key;
  }
}

RedisServer& Cluster::add_node() {
  RedisServer& server = start_node();
  meet_all();
  return server;
}

void Cluster::replicate(RedisServer& replica, RedisServer& primary) {
  replica.call({"CLUSTER", "REPLICATE", id_of(primary)});
  await_replica(replica, primary);
}

void Cluster::begin_move(std::uint16_t slot, RedisServer& from, RedisServer& to) {
  to.call({"CLUSTER", "SETSLOT", to_string(slot), "IMPORTING", id_of(from)});
  from.call({"CLUSTER", "SETSLOT", to_string(slot), "MIGRATING", id_of(to)});
}

void Cluster::move_key(const std::string& key, RedisServer& from, RedisServer& to) {
  from.call({"MIGRATE", "127.0.0.1", to_string(to.port()), key, "0", "20000"});
}

void Cluster::finish_move(std::uint16_t slot, RedisServer& from, RedisServer& to) {
  const Reply keys = from.call({"CLUSTER", "GETKEYSINSLOT", to_string(slot), "1000000"});
  for (const Reply& key : keys.elements) move_key(key.text, from, to);
  to.call({"CLUSTER", "SETSLOT", to_string(slot), "NODE", id_of(to)});
  from.call({"CLUSTER", "SETSLOT", to_string(slot), "NODE", id_of(to)});
}

RedisServer& Cluster::start_node() {
  std::vector<std::string> arguments = options_.arguments;
  arguments.insert(arguments.end(),
                   {"--cluster-enabled", "yes", "--repl-diskless-sync-delay", "0", "--cluster-port",
                    to_string(bus_ports_.emplace_back().number()), "--cluster-node-timeout",
                    to_string(options_.node_timeout.count())});
  return servers_.emplace_back(std::move(arguments));
}

// Every node meets every other directly, since gossip takes seconds.
void Cluster::meet_all() {
  for (std::size_t i = 0; i < size(); ++i) {
    for (std::size_t other = 0; other < i; ++other) meet(node(i), other);
  }
  for (const RedisServer& server : servers_) {
    await("the nodes to meet", [&] {
      std::size_t known = 0;
      for (const Group& group : groups_known_to(server)) known += 1 + group.replicas.size();
      return known == size();
    });
  }
}

void Cluster::meet(const RedisServer& server, std::size_t other) {
  server.call({"CLUSTER", "MEET", "127.0.0.1", to_string(node(other).port()),
               to_string(bus_ports_[other].number())});
}

void Cluster::await_replica(RedisServer& replica, RedisServer& primary) {
  replica.await_sync();
  const std::string id = id_of(primary);
  // A handshake announces the new role at once. The next ping may be half a node timeout away.
  for (std::size_t i = 0; i < size(); ++i) {
    if (&node(i) != &replica) meet(replica, i);
  }
  for (const RedisServer& server : servers_) {
    await("a replica to be known", [&] {
      return std::ranges::any_of(groups_known_to(server), [&](const Group& group) {
        return group.name == id && std::ranges::any_of(group.replicas, [&](const Member& member) {
                 return member.endpoint.port == replica.port();
               });
      });
    });
  }
}

std::size_t Cluster::first_slot(std::size_t shard) const {
  return shard * slot_count / options_.primaries;
}

}  // namespace precog::lab
