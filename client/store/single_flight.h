#pragma once

#include <precog/store_types.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "common/time.h"

namespace precog::client {

// Lets concurrent loads of one key share the work of the first. Thread-safe.
class SingleFlight {
 public:
  // The argument turns true if the key is written while it is being loaded.
  using Load = std::function<Result(const std::atomic<bool>& outdated)>;

  // Runs `load`, or waits until `deadline` for the one in progress.
  Result share(std::string_view key, Instant deadline, const Load& load);
  // Later calls do not join a load of this key that is in progress now.
  void outdate(std::string_view key);

 private:
  struct Flight {
    std::atomic<bool> outdated{false};
    std::optional<Result> result;
    std::condition_variable finished;
  };

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Flight>, std::less<>> flights_;
};

}  // namespace precog::client
