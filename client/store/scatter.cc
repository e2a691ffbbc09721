#include "client/store/scatter.h"

#include <algorithm>
#include <future>

#include "client/store/pursuit.h"

namespace precog::client {

void scatter(Fleet& fleet, std::span<Batch> batches, const CallOptions& options) {
  std::vector<std::unique_ptr<Exchange>> begun;
  begun.reserve(batches.size());
  for (Batch& batch : batches) {
    batch.results.resize(batch.commands.size());
    begun.push_back(batches.size() == 1 ? nullptr
                                        : begin_on_primary(*batch.route, batch.commands,
                                                           batch.terms, options, batch.results));
  }
  const auto finish = [&](std::size_t index) {
    Batch& batch = batches[index];
    run_and_pursue(fleet, *batch.route, {batch.commands, batch.keys, batch.terms, options, {}},
                   batch.results, begun[index].get());
  };

  std::vector<std::size_t> late;
  for (std::size_t index = 0; index < batches.size(); ++index) {
    if (begun[index] && begun[index]->collect_promptly() &&
        std::ranges::none_of(batches[index].results, is_suspect)) {
      finish(index);
    } else {
      late.push_back(index);
    }
  }
  if (late.empty()) return;
  std::vector<std::future<void>> others;
  for (const std::size_t index : std::span{late}.subspan(1)) {
    // Deferred only when the process can start no more threads.
    others.push_back(std::async(std::launch::async | std::launch::deferred, finish, index));
  }
  finish(late.front());
  for (auto& other : others) other.get();
}

}  // namespace precog::client
