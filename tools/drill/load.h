#pragma once

#include <atomic>
#include <deque>
#include <thread>
#include <vector>

#include "tools/drill/journal.h"
#include "tools/drill/scenario.h"
#include "tools/drill/strategy.h"

namespace precog::drill {

// Open-loop load. Each client's calls fall due on schedule, whatever became of earlier ones, and
// wait in order for one of its workers. A call whose deadline passes in that queue is dropped.
class Load {
 public:
  // Makes the clients and opens their workers' connections.
  Load(Strategy& arm, const Strategy::Ground& ground, const Callers& callers,
       const std::vector<std::vector<Call>>& calls);

  void begin(Instant start);
  // Of the calls that have finished, in order of when they were due.
  std::vector<Record> records() const;
  void join() {
    for (auto& thread : threads_) thread.join();
  }

 private:
  struct Pool {
    std::unique_ptr<Client> client;
    std::vector<Call> calls;
    std::deque<Links> workers;
    std::atomic<std::size_t> next_call{0};
  };

  void work(Pool& pool, Links& links, Instant start, const std::stop_token& stop);

  std::deque<Pool> pools_;
  Journal<Record> records_;
  std::vector<std::jthread> threads_;
};

}  // namespace precog::drill
