#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tools/drill/call.h"

namespace precog::drill {

// One action on the shard. Injections never overlap.
struct Injection {
  enum class Action : std::uint8_t {
    freeze,        // SIGSTOP for `length`.
    script,        // A script that runs for `length`.
    crash,         // SIGKILL, a restart after `length`, and a slow reload.
    pause_writes,  // CLIENT PAUSE WRITE for `length`.
    fill,          // Store keys that cannot be evicted, up to `level` of maxmemory.
    churn,         // Store keys that can be evicted, `level` of maxmemory in all.
    leak,          // Open idle connections, up to `level` of maxclients.
    release,       // Give back what was filled or leaked.
  };

  Action action{};
  Duration at{};
  Duration length{};
  double level = 0;
};

// Calls of one kind, arriving at random. Scripts come at `rate` times the shard's measured
// capacity, and the other kinds at `rate` a second.
struct CallStream {
  CallKind kind = CallKind::read;
  double rate = 0;
  Interval during{{}, Duration::max()};
};

struct Callers {
  int clients = 1;   // Each has a breaker or a subscription of its own.
  int workers = 32;  // In each client.
};

struct Plan {
  Callers callers;
  std::vector<CallStream> traffic;
  std::vector<std::string> server;  // Arguments for redis-server.
  std::vector<Injection> injections;
  Duration length{};
};

// The random numbers of a trial. Saved results name their seeds, so the engine, the distributions
// and the order of the draws must not change.
class ScenarioRandom {
 public:
  explicit ScenarioRandom(std::uint32_t seed) : engine_{seed} {}

  double between(double low, double high) {
    return std::uniform_real_distribution{low, high}(engine_);
  }
  Duration between(Duration low, Duration high) {
    return from_ms(between(to_milliseconds(low), to_milliseconds(high)));
  }
  int below(int limit) { return std::uniform_int_distribution{0, limit - 1}(engine_); }
  // The time to the next Poisson arrival. It is finer than Duration because thousands are summed,
  // and truncating each to microseconds would raise the rate.
  std::chrono::nanoseconds gap(double per_second) {
    const double ms = 1000 * std::exponential_distribution{per_second}(engine_);
    return std::chrono::duration_cast<std::chrono::nanoseconds>(1ms * ms);
  }

 private:
  std::mt19937_64 engine_;
};

struct Scenario {
  enum class Use : std::uint8_t {
    sweep,    // In the contest and in the sweep.
    contest,  // In the contest only.
    extra,    // Run only when named.
  };

  std::string_view name;
  Use use{};
  std::string_view summary;
  Plan (*draw)(ScenarioRandom&) = nullptr;

  bool harmless() const { return name.starts_with("harmless"); }
};

const std::vector<Scenario>& scenarios();
// Throws std::invalid_argument, naming the scenarios that there are.
const Scenario& find_scenario(std::string_view name);

// The calls of each client, in order. `capacity` is in scripts a second.
std::vector<std::vector<Call>> draw_calls(const Plan& plan, double capacity,
                                          ScenarioRandom& random);

}  // namespace precog::drill
