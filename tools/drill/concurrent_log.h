#pragma once

#include <mutex>
#include <vector>

namespace precog::drill {

// A list that threads append to while another takes copies.
template <typename Entry>
class ConcurrentLog {
 public:
  void add(Entry entry) {
    const std::scoped_lock lock{mutex_};
    entries_.push_back(std::move(entry));
  }

  std::vector<Entry> entries() const {
    const std::scoped_lock lock{mutex_};
    return entries_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace precog::drill
