#pragma once

#include <vector>

#include "models/sample.h"

namespace precog::lab {

// Builds a synthetic sequence of timed samples for a shard that is serving.
struct SampleBuilder {
  struct Stall {
    Duration length;
    // Nothing when there is no /proc.
    std::optional<models::ThreadState> state = models::ThreadState::runnable;
    double cpu_share = 1;
    bool second_connection_silent = true;
  };

  Instant now{24h};
  std::vector<std::pair<Instant, models::Sample>> samples{
      {now, models::ConnectionStatus{models::ConnectionStatus::Kind::serving}}};

  void add(models::Sample sample) { samples.emplace_back(now, std::move(sample)); }

  // A healthy period. It has one tick, at its end, however long it is.
  void rest(Duration length) {
    now += 5ms;
    add(models::ProbeReply{});
    now += length - 5ms;
    add(models::Tick{.answered = true});
  }

  // A stall that has not ended: the probe stays unanswered.
  void silence(const Stall& stall) {
    for (Duration age = 1ms; age < stall.length; age += 1ms) {
      models::ProbePending silence{
          .age = age, .second_connection_silent = stall.second_connection_silent && age >= 6ms};
      if (stall.state) silence.thread = {*stall.state, scaled(age, stall.cpu_share), 0};
      samples.emplace_back(now + age, silence);
    }
    now += stall.length;
  }

  void stall(const Stall& stall) {
    silence(stall);
    add(models::ProbeReply{stall.length});
  }
};

}  // namespace precog::lab
