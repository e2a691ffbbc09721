#pragma once

#include <mutex>
#include <vector>

namespace precog::drill {

// A list that some threads add to while another reads.
template <typename Entry>
class Journal {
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
