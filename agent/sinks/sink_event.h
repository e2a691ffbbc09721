#pragma once

#include <precog/verdict.h>

#include <deque>
#include <unordered_map>

#include "common/clock.h"
#include "models/sample.h"

namespace precog::agent {

// One call of an VerdictSink, kept for later.
struct SinkEvent {
  struct Withdrawal {};

  Instant at;
  std::string shard;
  std::variant<Withdrawal, Verdict, models::Sample> content;
};

// News that waits for its reader. When there is too much, samples are skipped and only the last
// word on each shard is kept, so that the reader still ends up with the true state.
class SinkEventQueue {
 public:
  static constexpr std::size_t capacity = 16'384;

  void add(SinkEvent news);
  std::size_t skipped() const { return skipped_; }

  // Empties the queue, oldest first. The reader is given printable text only.
  void read(const std::function<void(const SinkEvent&)>& reader);

 private:
  std::deque<SinkEvent> in_order_;
  std::unordered_map<std::string, SinkEvent> last_words_;
  std::size_t skipped_ = 0;
};

}  // namespace precog::agent
