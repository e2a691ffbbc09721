#pragma once

#include <array>
#include <random>
#include <string>
#include <vector>

#include "common/time.h"
#include "models/sample.h"

// The simulated machines, network and servers that the product's decisions run in. Only
// a World or a Comparison injects faults.
namespace precog::simulation {

inline constexpr Duration step = 1ms;
inline constexpr std::chrono::milliseconds deadline{250};
inline constexpr std::size_t host_count = 3;
inline constexpr std::size_t shard_count = 2 * host_count;
inline constexpr std::size_t relay_count = 3;
inline constexpr std::size_t client_count = 3;
inline constexpr std::size_t agent_count = host_count + relay_count;
inline constexpr std::size_t machine_count = agent_count + client_count;

class Stream;

class Rng {
 public:
  explicit Rng(std::uint64_t seed) : random_{seed} {}

  std::uint64_t next() { return random_(); }
  std::uint32_t seed() { return static_cast<std::uint32_t>(next()); }
  std::size_t below(std::size_t count) { return next() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  Duration between(Duration least, Duration most) {
    return least + step * static_cast<int>(below((most - least) / step + 1));
  }

 private:
  std::mt19937_64 random_;
};

// Where one sidecar, relay or client runs.
struct Machine {
  std::size_t index = 0;
  std::string name;
  Instant paused_until;
  Instant dead_until;       // Then its process starts afresh.
  Instant isolated_until;   // From every other machine.
  Duration clock_error{};   // Of its wall clock.
  bool firewalled = false;  // From the Redis ports, but not from other agents.
};

// Between two machines, in both directions.
struct Path {
  Instant down_until;
  Instant slow_until;
  Duration lag{};  // The most that a message is delayed while it is slow.
};

// How a server that is running turns calls away.
enum class Refusal : std::uint8_t {
  none,
  busy,
  write_pause,
  save_failed,
  out_of_memory,
  too_few_replicas,
  full,  // maxclients
  cluster_down,
  not_accepting,  // It has no descriptor for a new connection.
};

// A Redis server.
struct SimulatedServer {
  std::size_t host = 0;
  std::string name;
  models::ThreadState stall_state = models::ThreadState::runnable;
  Instant stalled_until;
  Instant down_until;
  Instant frozen_until;  // With its sidecar, which therefore sees no stall.
  Instant hiccup_until;  // A stall that is too short to be cut.
  Instant fill_from;     // Its memory fills between these two, and is then freed.
  Instant full_at;
  Instant served_at;  // The last step at which it answered.

  Refusal refusal = Refusal::none;
  Instant refuses_until;
  Instant seems_to_refuse_until;  // To its sidecar.
  Duration queue_wait{};          // For a command that is sent now.
  Duration probe_lag{};           // On its sidecar's own path to it.
  Instant probe_lag_until;
  bool may_look_unwell = false;  // So that a cut of it need not be right.
};

// The keys that belong to the server with the same index. For a time they may move to its partner
// on the same host, which is also their replica.
struct KeyRange {
  Instant moves_at;  // The partner is their primary from this time until the next.
  Instant returns_at;
  Duration migration{};  // In a Cluster, how long before the move some keys are there already.
};

inline std::size_t partner_of(std::size_t server) { return server ^ 1U; }

struct Environment {
  static constexpr Instant start{24h};

  explicit Environment(std::uint64_t seed);

  // One step of the clock and of the network.
  void advance();

  bool is_dead(const Machine& machine) const { return now < machine.dead_until; }
  bool runs(const Machine& machine) const {
    return now >= machine.dead_until && now >= machine.paused_until;
  }
  Path& path(const Machine& a, const Machine& b) {
    return paths[std::min(a.index, b.index)][std::max(a.index, b.index)];
  }
  bool connects(const Machine& a, const Machine& b) {
    return now >= a.isolated_until && now >= b.isolated_until && now >= path(a, b).down_until;
  }
  std::size_t index_of(const std::string& shard) const {
    std::size_t index = 0;
    while (servers.at(index).name != shard) ++index;
    return index;
  }
  std::size_t primary_of(std::size_t range) const {
    return now >= ranges[range].moves_at && now < ranges[range].returns_at ? partner_of(range)
                                                                           : range;
  }

  Instant now = start;
  Rng rng;
  std::array<Machine, machine_count> machines;  // The hosts, then the relays, then the clients.
  std::array<std::array<Path, machine_count>, machine_count> paths;
  std::array<SimulatedServer, shard_count> servers;
  std::array<KeyRange, shard_count> ranges;
  bool is_cluster = false;
  bool loses_connections = true;  // Now and then, between a command and its reply.
  std::array<std::vector<Stream*>, machine_count> streams;  // By the agent that was dialled.
};

}  // namespace precog::simulation
