#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tools/drill/call.h"

namespace precog::drill {

// One thing done to the shard. Events never overlap.
struct Event {
  enum class Action : std::uint8_t {
    freeze,        // SIGSTOP for `length`.
    script,        // A script that runs for `length`.
    crash,         // SIGKILL, a restart after `length`, and a slow reload.
    pause_writes,  // CLIENT PAUSE WRITE for `length`.
    fill,          // Store keys that cannot be evicted, up to `level` of maxmemory.
    churn,         // Store keys that can, `level` of maxmemory in all.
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
struct Stream {
  Kind kind = Kind::read;
  double rate = 0;
  Interval during{{}, Duration::max()};
};

struct Callers {
  int clients = 1;   // Each has a breaker or a subscription of its own.
  int workers = 32;  // In each client.
};

struct Plan {
  Callers callers;
  std::vector<Stream> traffic;
  std::vector<std::string> server;  // Arguments for redis-server.
  std::vector<Event> events;
  Duration length{};
};

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : random_{seed} {}

  double between(double low, double high) {
    return std::uniform_real_distribution{low, high}(random_);
  }
  Duration between(Duration low, Duration high) {
    return from_ms(between(in_ms(low), in_ms(high)));
  }
  int below(int limit) { return std::uniform_int_distribution{0, limit - 1}(random_); }
  // The wait for the next of some events that come at random.
  Duration gap(double per_second) {
    return from_ms(1000 * std::exponential_distribution{per_second}(random_));
  }

 private:
  std::mt19937_64 random_;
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
  Plan (*draw)(Dice&) = nullptr;

  bool harmless() const { return name.starts_with("harmless"); }
};

const std::vector<Scenario>& scenarios();
// Throws std::invalid_argument, naming the scenarios that there are.
const Scenario& find_scenario(std::string_view name);

// The calls of each client, in order. `capacity` is in scripts a second.
std::vector<std::vector<Call>> draw_calls(const Plan& plan, double capacity, Dice& dice);

}  // namespace precog::drill
