#pragma once

#include <precog/store_types.h>

#include <condition_variable>
#include <functional>
#include <mutex>

#include "common/time.h"

namespace precog::client {

// Limits how many reads run outside Redis at once. Thread-safe.
class FallbackBudget {
 public:
  explicit FallbackBudget(int places) : free_{places} {}

  // Waits for a place for up to half of the time left, and runs `read` in it. When there is no
  // place or `read` throws, the result's reason is `second_store`.
  Result run(Result::Source source, Instant deadline, const std::function<Reply()>& read);

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
};

}  // namespace precog::client
