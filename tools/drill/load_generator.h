#pragma once

#include <atomic>
#include <deque>
#include <thread>
#include <vector>

#include "tools/drill/concurrent_log.h"
#include "tools/drill/scenario.h"
#include "tools/drill/strategy.h"

namespace precog::drill {

// Open-loop load. Each client's calls fall due on schedule, whatever became of earlier ones, and
// wait in order for one of its workers. A call whose deadline passes in that queue is dropped.
class LoadGenerator {
 public:
  // Makes the clients and opens their workers' connections.
  LoadGenerator(Strategy& strategy, const Strategy::Ports& ports, const Callers& callers,
                const std::vector<std::vector<Call>>& calls);

  void start(Instant start_time);
  // The records of the finished calls, in order of when they were due.
  std::vector<CallRecord> records() const;
  void join() {
    for (auto& thread : threads_) thread.join();
  }

 private:
  struct Pool {
    std::unique_ptr<Client> client;
    std::vector<Call> calls;
    std::deque<WorkerConnections> workers;
    std::atomic<std::size_t> next_call{0};
  };

  void work(Pool& pool, WorkerConnections& connections, Instant start_time,
            const std::stop_token& stop);

  std::deque<Pool> pools_;
  ConcurrentLog<CallRecord> records_;
  std::vector<std::jthread> threads_;
};

}  // namespace precog::drill
