#pragma once

#include <sys/eventfd.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "common/descriptor.h"

namespace precog {

// A flag that a thread can wait for with poll(), beside a socket. Thread-safe.
class PollableFlag {
 public:
  void set(bool is_set) {
    const std::lock_guard lock{mutex_};
    if (std::exchange(is_set_, is_set) == is_set || !event_) return;
    if (eventfd_t count = 1; is_set) {
      eventfd_write(event_.get(), count);
    } else {
      eventfd_read(event_.get(), &count);
    }
  }

  // Readable while the flag is set; -1 while the process is out of descriptors. It is made on
  // demand, or a gate of a thousand shards would use up a usual process's descriptors.
  int descriptor() {
    if (has_event_) return event_.get();
    const std::lock_guard lock{mutex_};
    if (!event_) event_ = Descriptor{eventfd(is_set_ ? 1 : 0, EFD_NONBLOCK | EFD_CLOEXEC)};
    if (!event_) return -1;
    has_event_ = true;
    return event_.get();
  }

 private:
  std::atomic<bool> has_event_{false};  // Once this is set, reading `event_` needs no lock.
  std::mutex mutex_;                    // Guards the rest.
  Descriptor event_;
  bool is_set_ = false;
};

}  // namespace precog
