#include "client/store/scatter_gather.h"

#include <deque>
#include <future>

namespace precog::client {

void scatter_gather(std::vector<Batch> batches) {
  if (batches.size() == 1) return BatchRunner{std::move(batches.front())}.finish();
  std::deque<BatchRunner> runners;
  for (Batch& batch : batches) runners.emplace_back(std::move(batch)).send_ahead();

  std::vector<BatchRunner*> late;
  for (BatchRunner& runner : runners) {
    if (runner.receive_briefly()) {
      runner.finish();
    } else {
      late.push_back(&runner);
    }
  }
  if (late.empty()) return;
  std::vector<std::future<void>> others;
  for (BatchRunner* runner : std::span{late}.subspan(1)) {
    // It is deferred only when the process can start no more threads.
    others.push_back(
        std::async(std::launch::async | std::launch::deferred, &BatchRunner::finish, runner));
  }
  late.front()->finish();
  for (auto& other : others) other.get();
}

}  // namespace precog::client
