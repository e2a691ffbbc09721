#include "tests/simulation/world.h"

#include <format>

namespace precog::simulation {
namespace {

using models::ThreadState;

constexpr Duration fault_period = 6s;
// A stream is given up after 3 s of silence, and dialled again within a second.
constexpr Duration recovery = 4s;
// A warning of repeated stalls can last this long.
constexpr Duration longest_warning = 5min;
constexpr Duration dead_host_bound = 100ms;

}  // namespace

World::World(std::uint64_t seed, EventCounts& counts) : env_{seed}, counts_{counts} {
  auto& machines = env_.machines;
  for (std::size_t index = 0; index < agent_count; ++index)
    agents_.emplace_back(env_, checker_, machines[index]);
  Agent& first = agents_[host_count];
  Agent& second = agents_[host_count + 1];
  Agent& top = agents_[host_count + 2];
  for (Agent* relay : {&first, &second}) {
    for (std::size_t host = 0; host < host_count; ++host) relay->add_upstream(agents_[host]);
    top.add_upstream(*relay);
  }
  relays_name_each_other_ = env_.rng.one_in(2);
  if (relays_name_each_other_) {
    first.add_upstream(second);
    second.add_upstream(first);
    fault_log_ += "the pair of relays name each other\n";
  }
  machines[host_count + 1].firewalled = env_.rng.one_in(3);
  if (machines[host_count + 1].firewalled) fault_log_ += "the second relay is firewalled\n";
  env_.is_cluster = env_.rng.one_in(2);
  if (env_.is_cluster) fault_log_ += "the servers are a Cluster\n";

  const auto add_client = [&](const std::vector<const Machine*>& agents, std::size_t shards) {
    clients_.emplace_back(env_, checker_, servers_, machines[agent_count + clients_.size()], agents,
                          shards);
  };
  add_client({&first.machine(), &second.machine()}, shard_count);
  add_client({&second.machine(), &top.machine()}, shard_count);
  add_client({&machines.front()}, shard_count / host_count);
}

void World::run() {
  Rng& rng = env_.rng;
  advance(rng.between(0s, 500ms));
  const Duration longest_gap = rng.between(50ms, 600ms);
  while (env_.now < began_ + fault_period) {
    const std::size_t kind = rng.below(14);
    if (kind < 3) {
      inject_process_fault();
    } else if (kind < 6) {
      inject_network_fault();
    } else if (kind < 9) {
      inject_server_fault();
    } else if (kind == 9) {
      pause_a_probing_relay();
    } else if (kind == 10) {
      fail_over_to_a_lagging_relay();
    } else if (kind < 13) {
      move_keys();
    } else {
      inject_operator_command();
    }
    advance(rng.between(0s, longest_gap));
  }
  recover();
  check_long_stall();
  check_dead_host();
  recover();
}

std::string World::fault_log() const {
  return fault_log_ + std::format("{} ms: now", (env_.now - began_) / 1ms);
}

void World::advance() {
  env_.advance();
  servers_.advance();
  for (Agent& agent : agents_) agent.advance();
  for (Client& client : clients_) {
    client.advance();
    if (env_.runs(client.machine()) && env_.rng.one_in(5)) client.begin_call(any_call(client));
  }
}

CheckedCall World::any_call(const Client& client) {
  Rng& rng = env_.rng;
  return {.range = rng.below(client.shards()),
          .parameters = {.intent = {.scope = all_scopes[rng.below(3)],
                                    .sheddable = rng.one_in(8),
                                    .repeatable = rng.one_in(4)},
                         .allow_stale = rng.one_in(3),
                         .has_external_fallback = rng.one_in(2)},
          .is_script = rng.one_in(10),
          .may_probe = !rng.one_in(4)};
}

void World::advance(Duration length) {
  counts_["steps"] += length / step;
  for (const Instant end = env_.now + length; env_.now < end;) advance();
}

void World::recover() {
  advance(std::max(faults_end_ - env_.now, 0us) + recovery);
  for (bool warned = true; warned; advance(100ms)) {
    warned = false;
    for (const Client& client : clients_) {
      for (std::size_t shard = 0; shard < client.shards(); ++shard) {
        const State state = client.verdict(shard).state;
        const bool may_warn = env_.now < faults_end_ + longest_warning;
        warned = warned || state == State::warn;
        checker_.require(state == State::ok || (state == State::warn && may_warn),
                         "once faults stop, every shard comes to be ok", client.machine(), shard);
        checker_.require(client.policy(shard).admits_all(), "once faults stop, every call is sent",
                         client.machine(), shard);
      }
    }
  }
}

void World::check_long_stall() {
  const std::size_t shard = env_.rng.below(shard_count);
  SimulatedServer& server = env_.servers[shard];
  server.stall_state = ThreadState::runnable;
  server.stalled_until = log_fault(server.name + " stalls, alone", deadline + 1200ms);
  advance(deadline);
  // Past the first lease, so that the renewals count too.
  for (; env_.now < server.stalled_until; advance(step)) {
    for (const Client& client : clients_) {
      if (shard < client.shards()) expect_cut(client, shard, "a long stall reaches every client");
    }
  }
  advance(100ms);
}

void World::check_dead_host() {
  Machine& host = any_host();
  const bool vanishes = env_.rng.one_in(2);
  const Instant until =
      log_fault(host.name + (vanishes ? " vanishes" : " loses every process"), 1200ms);
  kill(host, until, !vanishes);
  if (vanishes) host.isolated_until = until;
  for (SimulatedServer& server : env_.servers) {
    if (server.host == host.index) server.down_until = until;
  }
  // A firewalled relay can only pass on what its twin finds, and first keeps its last verdict for a
  // while.
  const bool firewalled = env_.machines[host_count + 1].firewalled;
  if (firewalled && !relays_name_each_other_) return;
  advance(firewalled ? 3 * dead_host_bound : dead_host_bound);
  for (; env_.now < until; advance(step)) {
    for (const Client& client : clients_) {
      if (client.shards() == shard_count)
        expect_cut(client, 2 * host.index, "a dead host reaches a relay's clients");
    }
  }
}

void World::expect_cut(const Client& client, std::size_t shard, const char* promise) const {
  checker_.require(client.policy(shard).wholly_cut().has(Scope::reads), promise, client.machine(),
                   shard);
}

void World::inject_process_fault() {
  Rng& rng = env_.rng;
  Machine& machine = any_machine();
  const std::size_t kind = rng.below(7);
  if (kind < 2) {
    pause(machine, any_length());
  } else if (kind < 5) {
    kill(machine, log_fault(machine.name + " restarts", any_length()), !rng.one_in(4));
  } else if (kind == 5) {
    const Duration by = rng.between(-10s, 10s) * (rng.one_in(2) ? 1 : 360);
    log_fault(std::format("the clock of {} steps by {} ms", machine.name, by / 1ms), 0s);
    machine.clock_error += by;
  } else {
    // As when a virtual machine is moved. The sidecar is the first to wake.
    Machine& host = any_host();
    host.paused_until =
        std::max(host.paused_until, log_fault(host.name + " freezes", any_length()));
    for (SimulatedServer& server : env_.servers) {
      if (server.host == host.index) server.frozen_until = host.paused_until + 3ms;
    }
  }
}

void World::inject_network_fault() {
  Rng& rng = env_.rng;
  const Machine& one = any_machine();
  const Machine& other = env_.machines[rng.below(agent_count)];
  const std::string between = std::format("the path from {} to {}", one.name, other.name);
  Path& path = env_.path(one, other);
  const std::size_t kind = rng.below(8);
  if (kind < 2) {
    path.down_until = std::max(path.down_until, log_fault(between + " is down", any_length()));
  } else if (kind < 4) {
    path.lag = rng.between(5ms, 400ms);
    path.slow_until = log_fault(between + " is slow", any_length() + path.lag) - path.lag;
  } else if (kind == 4) {
    Machine& machine = any_machine();
    const Instant until = log_fault(machine.name + " is isolated", 100ms + any_length());
    machine.isolated_until = std::max(machine.isolated_until, until);
  } else if (kind < 7) {
    const auto& streams = env_.streams[other.index];
    if (streams.empty()) return;
    log_fault(std::format("a stream from {} breaks", other.name), 0s);
    Stream* stream = streams[rng.below(streams.size())];
    stream->sever(rng.one_in(2));
  } else {
    Client& client = clients_[rng.below(2)];
    log_fault(client.machine().name + " chooses again", 0s);
    client.choose_again();
  }
}

void World::inject_server_fault() {
  Rng& rng = env_.rng;
  SimulatedServer& server = any_server();
  const std::size_t kind = rng.below(8);
  if (kind < 4) {
    constexpr std::array states{ThreadState::runnable, ThreadState::stopped,
                                ThreadState::disk_wait};
    server.stall_state = states[rng.below(states.size())];
    server.stalled_until =
        std::max(server.stalled_until, log_fault(server.name + " stalls", any_length()));
  } else if (kind == 4) {
    server.down_until =
        std::max(server.down_until, log_fault(server.name + " restarts", any_length()));
  } else if (kind == 5) {
    // Two in a row would be no hiccup.
    if (env_.now > std::max(server.hiccup_until, server.frozen_until) + 20ms)
      server.hiccup_until = log_fault(server.name + " hiccups", rng.between(1ms, 6ms));
  } else if (server.full_at < env_.now) {
    const Instant full_at = log_fault("all memory fills", rng.between(2s, 4s));
    for (SimulatedServer& each : env_.servers) {
      each.fill_from = env_.now;
      each.full_at = full_at;
    }
  }
}

// A resharding in a Cluster, and otherwise a failover. Half of the time the old primary is stalled.
void World::move_keys() {
  const std::size_t index = env_.rng.below(shard_count);
  SimulatedServer& server = env_.servers[index];
  const Duration migration = env_.rng.between(0s, 300ms);
  env_.ranges[index] = {
      .moves_at = env_.now + migration,
      .returns_at = log_fault("the keys of " + server.name + " move", migration + any_length()),
      .migration = migration};
  if (env_.rng.one_in(2)) return;
  server.stalled_until =
      std::max(server.stalled_until, log_fault(server.name + " stalls", migration + 100ms));
}

void World::inject_operator_command() {
  const std::size_t index = env_.rng.below(agent_count);
  const std::string& name = env_.machines[index].name;
  const Duration length = any_length();
  if (env_.rng.one_in(3)) {
    log_fault(name + " is told to suspend", length);
    agents_[index].suspend(length);
  } else {
    const SimulatedServer& server = any_server();
    log_fault(name + " is told to drain " + server.name, length);
    agents_[index].drain(server, length);
  }
}

void World::pause_a_probing_relay() {
  Machine& host = any_host();
  kill(host, log_fault(host.name + " restarts", any_length()), true);
  advance(env_.rng.between(step, 10ms));
  pause(either_relay(), any_length());
}

void World::fail_over_to_a_lagging_relay() {
  Machine& relay = either_relay();
  SimulatedServer& server = any_server();
  Machine& host = env_.machines[server.host];
  pause(relay, 600ms);
  Instant& down_until = env_.path(relay, host).down_until;
  down_until =
      std::max(down_until, log_fault(relay.name + " loses the path to " + host.name, 700ms));
  if (env_.rng.one_in(2)) {
    kill(host, log_fault(host.name + " restarts", 10ms), true);
  } else {
    server.stalled_until =
        std::max(server.stalled_until, log_fault(server.name + " stalls", 100ms));
  }
  advance(550ms);
  log_fault("all clients choose again", 0s);
  for (Client& client : clients_) client.choose_again();
}

void World::pause(Machine& machine, Duration length) {
  machine.paused_until =
      std::max(machine.paused_until, log_fault(machine.name + " is paused", length));
}

void World::kill(Machine& machine, Instant until, bool noticed) {
  machine.dead_until = std::max(machine.dead_until, until);
  if (machine.index < agent_count) {
    agents_[machine.index].kill(noticed);
  } else {
    clients_[machine.index - agent_count].kill();
  }
}

// Returns when the fault ends.
Instant World::log_fault(const std::string& fault, Duration length) {
  fault_log_ +=
      std::format("{} ms: {}, for {} ms\n", (env_.now - began_) / 1ms, fault, length / 1ms);
  ++counts_["faults"];
  faults_end_ = std::max(faults_end_, env_.now + length);
  return env_.now + length;
}

// Around each of the product's limits: a silence, a deadline, a lease and a stream's life.
Duration World::any_length() {
  constexpr std::array<Duration, 4> limits{100ms, 400ms, 1500ms, 3500ms};
  return env_.rng.between(10ms, limits[env_.rng.below(limits.size())]);
}

}  // namespace precog::simulation
