#pragma once

#include <functional>
#include <random>
#include <vector>

#include "models/engine.h"

namespace precog::models {

// An engine with a deadline of 100 ms by default, fed as the agent would feed it, in simulated
// time.
class SimulatedShard {
 public:
  static constexpr Duration deadline = 100ms;

  struct StallSpec {
    Duration length;
    // Unset if /proc is not available.
    std::optional<ThreadState> state = ThreadState::runnable;
    double cpu_share = 1;
    bool serves_others = false;
    bool second_connection_silent = true;
  };

  struct Change {
    Instant at;
    Verdict verdict;
  };

  explicit SimulatedShard(Duration own_deadline = deadline);

  void feed(const Sample& sample);
  // Advances time with healthy samples. `before_info` is called before each INFO with the seconds
  // since this call began, and may change `info`.
  void run(Duration duration, const std::function<void(double)>& before_info = {});
  // Advances time with no samples.
  void pass_to(Instant time);
  // Returns the age at which the stall was cut, if it was.
  std::optional<Duration> stall(const StallSpec& stall);

  // Replaces the engine with one that has only its learned state, as after a restart.
  void restart_agent();

  Instant now() const { return now_; }
  const Verdict& verdict() const { return engine_->verdict(); }
  // Each change of headline since the shard was first ok.
  const std::vector<Change>& changes() const { return changes_; }
  std::optional<Change> first(State state) const;
  int count(State state) const;

  Info info;

 private:
  void note(Instant at);

  Duration deadline_;
  std::optional<Engine> engine_;
  Instant now_{24h};
  Instant next_tick_ = now_;
  bool was_late_ = false;
  Verdict last_{.state = State::ok};
  std::vector<Change> changes_;
};

inline double uniform(std::mt19937& random, double low, double high) {
  return std::uniform_real_distribution{low, high}(random);
}

inline Duration between(std::mt19937& random, Duration low, Duration high) {
  return from_seconds(uniform(random, to_seconds(low), to_seconds(high)));
}

}  // namespace precog::models
