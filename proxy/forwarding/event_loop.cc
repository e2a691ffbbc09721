#include "proxy/forwarding/event_loop.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <thread>
#include <utility>

#include "common/clock.h"

namespace precog::proxy {
namespace {

constexpr std::size_t read_buffer_size = 256 * 1024UL;
constexpr int most_events = 256;

// With many active clients, a loop that wakes for each request makes a system call to the server
// for every few. So once a tick has had this many sockets and events, each turn takes a least time,
// and gathers more. A loop that is saturated has longer turns anyway, and never waits.
constexpr Duration shortest_busy_turn = 120us;
constexpr int least_busy_handlers = 32;
constexpr int least_busy_events = 200;

constexpr std::uint32_t input_events = EPOLLIN | EPOLLRDHUP | EPOLLET;

}  // namespace

EventHandler::~EventHandler() {
  if (!scheduled_) return;
  std::ranges::replace(loop_.scheduled_, this, nullptr);
  std::ranges::replace(loop_.running_, this, nullptr);
}

EventLoop::EventLoop()
    : epoll_{epoll_create1(EPOLL_CLOEXEC)},
      ticker_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)},
      now_{clock_now()},
      read_buffer_(read_buffer_size) {
  const timespec period{.tv_nsec = std::chrono::nanoseconds{tick_period}.count()};
  const itimerspec ticks{.it_interval = period, .it_value = period};
  timerfd_settime(ticker_.get(), 0, &ticks, nullptr);
  if (!control(EPOLL_CTL_ADD, ticker_.get(), &ticker_, EPOLLIN) ||
      !control(EPOLL_CTL_ADD, wakeup_.fd(), &wakeup_, EPOLLIN)) {
    throw std::system_error{errno, std::generic_category(), "cannot make an event loop"};
  }
}

bool EventLoop::add(int fd, EventHandler& handler) {
  return control(EPOLL_CTL_ADD, fd, &handler, input_events);
}

void EventLoop::watch_output(int fd, EventHandler& handler, bool is_wanted) {
  control(EPOLL_CTL_MOD, fd, &handler, is_wanted ? input_events | EPOLLOUT : input_events);
}

bool EventLoop::control(int operation, int fd, void* tag, std::uint32_t events) {
  epoll_event event{.events = events, .data = {.ptr = tag}};
  return epoll_ctl(epoll_.get(), operation, fd, &event) == 0;
}

bool EventLoop::turn() {
  if (is_busy_ && scheduled_.empty()) std::this_thread::sleep_until(now_ + shortest_busy_turn);
  std::array<epoll_event, most_events> events;  // NOLINT(*-member-init): the kernel fills it.
  const int count =
      epoll_wait(epoll_.get(), events.data(), most_events, scheduled_.empty() ? -1 : 0);
  now_ = clock_now();
  bool ticked = false;
  bool has_posts = false;
  for (const epoll_event& event : std::span{events}.first(std::max(count, 0))) {
    if (event.data.ptr == &ticker_) {
      std::uint64_t periods = 0;
      ticked = read(ticker_.get(), &periods, sizeof periods) > 0;
    } else if (event.data.ptr == &wakeup_) {
      has_posts = true;
    } else {
      auto& handler = *static_cast<EventHandler*>(event.data.ptr);
      handler.peer_closed_ |= (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
      handler.readable_ |= (event.events & EPOLLIN) != 0 || handler.peer_closed_;
      handler.writable_ |= (event.events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
      handler.schedule();
      if (std::exchange(handler.active_in_tick_, tick_count_) != tick_count_) ++active_handlers_;
      ++events_in_tick_;
    }
  }
  if (ticked) end_tick();
  if (has_posts) run_posted();
  run_scheduled();
  // Again, for the server connections that have only now been given requests.
  run_scheduled();
  return ticked;
}

void EventLoop::end_tick() {
  is_busy_ = active_handlers_ >= least_busy_handlers && events_in_tick_ >= least_busy_events;
  active_handlers_ = events_in_tick_ = 0;
  ++tick_count_;
}

void EventLoop::run_scheduled() {
  running_.swap(scheduled_);
  for (const bool is_last : {false, true}) {
    for (EventHandler*& handler : running_) {
      if (handler == nullptr || handler->runs_last_ != is_last) continue;
      handler->scheduled_ = false;
      std::exchange(handler, nullptr)->on_ready();
    }
  }
  running_.clear();
}

void EventLoop::post(std::move_only_function<void()> work) {
  const std::scoped_lock lock{mutex_};
  posted_.push_back(std::move(work));
  wakeup_.raise();
}

void EventLoop::run_posted() {
  std::unique_lock lock{mutex_};
  wakeup_.clear();
  auto posted = std::exchange(posted_, {});
  lock.unlock();
  for (auto& work : posted) work();
}

}  // namespace precog::proxy
