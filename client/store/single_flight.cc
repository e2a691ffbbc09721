#include "client/store/single_flight.h"

namespace precog::client {

Result SingleFlight::share(std::string_view key, Instant deadline, const Load& load) {
  std::unique_lock lock{mutex_};
  const auto [position, first] = flights_.try_emplace(std::string{key});
  if (first) position->second = std::make_shared<Flight>();
  const auto flight = position->second;
  const Result failure{.reason = Reason::second_store, .detail = "a shared load gave no answer"};
  if (!first) {
    flight->finished.wait_until(lock, deadline, [&] { return flight->result.has_value(); });
    return flight->result.value_or(failure);
  }

  const auto finish = [&](const Result& result) {
    lock.lock();
    if (!flight->outdated) flights_.erase(flights_.find(key));
    flight->result = result;
    flight->finished.notify_all();
    return result;
  };
  lock.unlock();
  Result result;
  try {
    result = load(flight->outdated);
  } catch (...) {
    finish(failure);
    throw;
  }
  return finish(result);
}

void SingleFlight::outdate(std::string_view key) {
  const std::lock_guard lock{mutex_};
  const auto found = flights_.find(key);
  if (found == flights_.end()) return;
  found->second->outdated = true;
  flights_.erase(found);
}

}  // namespace precog::client
