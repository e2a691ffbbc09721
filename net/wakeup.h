#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>
#include <system_error>

#include "common/clock.h"
#include "common/descriptor.h"

namespace precog {

// A flag that poll() can wait for: its descriptor is readable from raise() until clear().
class Wakeup {
 public:
  Wakeup() : event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
    if (!event_) throw std::system_error{errno, std::generic_category(), "cannot make an eventfd"};
  }

  int fd() const { return event_.get(); }
  void raise() const { eventfd_write(fd(), 1); }
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(fd(), &count);
  }

 private:
  Descriptor event_;
};

// Whether `fd` became readable by `deadline`. A signal ends the wait early.
inline bool await_readable(int fd, Instant deadline) {
  using std::chrono::milliseconds;
  const auto left = std::chrono::ceil<milliseconds>(deadline - clock_now());
  pollfd watched{.fd = fd, .events = POLLIN};
  return poll(&watched, 1, static_cast<int>(std::max(left, milliseconds{}).count())) > 0;
}

}  // namespace precog
