#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "common/descriptor.h"
#include "common/time.h"
#include "net/wakeup.h"

namespace precog::proxy {

class EventLoop;

// Something that the loop runs when its descriptor becomes ready, or when it has been scheduled.
class EventHandler {
 public:
  explicit EventHandler(EventLoop& loop) : loop_{loop} {}
  EventHandler(const EventHandler&) = delete;
  EventHandler& operator=(const EventHandler&) = delete;
  virtual ~EventHandler();

  // Has on_ready() called once, after the handlers that are already due.
  void schedule();
  EventLoop& loop() const { return loop_; }

 protected:
  virtual void on_ready() = 0;

  // The loop reports only changes, so these stay set until the handler finds them untrue.
  bool readable_ = false;
  bool writable_ = false;
  bool peer_closed_ = false;
  // It runs after the others that are ready, so that it can send all that they give it at once.
  bool runs_last_ = false;

 private:
  friend class EventLoop;

  EventLoop& loop_;
  bool scheduled_ = false;
  std::uint32_t active_in_tick_ = 0;
};

// One thread's edge-triggered epoll. The agent's Asio would cost an allocation and a failed read
// for each request. Only post() may be called from another thread.
class EventLoop {
 public:
  static constexpr Duration tick_period = 10ms;

  EventLoop();

  // Watches for input until the descriptor is closed. Returns false if the kernel has no room.
  bool add(int fd, EventHandler& handler);
  void watch_output(int fd, EventHandler& handler, bool is_wanted);

  // Waits for events and runs their handlers. Returns whether a tick_period has ended.
  bool turn();
  void post(std::move_only_function<void()> work);

  // When this turn began.
  Instant now() const { return now_; }
  // Every handler reads into this, and keeps only what it cannot pass on at once.
  std::span<char> read_buffer() { return read_buffer_; }

 private:
  friend class EventHandler;

  bool control(int operation, int fd, void* tag, std::uint32_t events);
  void end_tick();
  void run_scheduled();
  void run_posted();

  Descriptor epoll_;
  Descriptor ticker_;
  Wakeup wakeup_;
  Instant now_;
  std::vector<char> read_buffer_;
  std::vector<EventHandler*> scheduled_;
  std::vector<EventHandler*> running_;

  std::uint32_t tick_count_ = 1;
  int active_handlers_ = 0;  // This and the next are of the present tick.
  int events_in_tick_ = 0;
  bool is_busy_ = false;

  std::mutex mutex_;
  std::vector<std::move_only_function<void()>> posted_;
};

inline void EventHandler::schedule() {
  if (scheduled_) return;
  scheduled_ = true;
  loop_.scheduled_.push_back(this);
}

}  // namespace precog::proxy
