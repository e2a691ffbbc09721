#pragma once

#include <precog/verdict.h>

#include <deque>
#include <functional>
#include <unordered_map>
#include <variant>

#include "common/time.h"
#include "models/sample.h"

namespace precog::agent {

// One call of a VerdictSink, kept for later.
struct SinkEvent {
  struct Withdrawal {};

  Instant at;
  std::string shard;
  std::variant<Withdrawal, Verdict, models::Sample> content;
};

// Events that wait for their reader. Past the capacity, samples are skipped and only each shard's
// last verdict or withdrawal is kept, so that the reader still ends up with the true state.
class SinkEventQueue {
 public:
  static constexpr std::size_t capacity = 16'384;

  void add(SinkEvent event);
  std::size_t skipped() const { return skipped_; }

  // Empties the queue, oldest first. The reader is given printable text only.
  void read(const std::function<void(const SinkEvent&)>& reader);

 private:
  std::deque<SinkEvent> in_order_;
  std::unordered_map<std::string, SinkEvent> overflow_;
  std::size_t skipped_ = 0;
};

}  // namespace precog::agent
