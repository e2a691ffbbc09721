#include "agent/sinks/async_sink.h"

#include <sched.h>
#include <sys/resource.h>

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/host_name.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include "common/clock.h"
#include "common/printable.h"

namespace precog::agent {
namespace {

constexpr auto hand_over_interval = 100ms;
constexpr int worker_niceness = 10;

}  // namespace

// A batch thread never preempts another on waking. On Linux both calls affect this thread alone.
void give_way_to_the_loop() {
  const sched_param none{};
  sched_setscheduler(0, SCHED_BATCH, &none);
  setpriority(PRIO_PROCESS, 0, worker_niceness);
}

struct AsyncSink::Timer : asio::steady_timer {
  using asio::steady_timer::steady_timer;
};

AsyncSink::AsyncSink(asio::io_context& loop, asio::io_context& worker, Samples samples,
                     Reader reader)
    : worker_{worker},
      samples_{samples},
      reader_{std::move(reader)},
      timer_{std::make_shared<Timer>(loop)},
      thread_{[&worker] {
        give_way_to_the_loop();
        const auto work = asio::make_work_guard(worker);
        worker.run();
      }} {
  arm();
}

AsyncSink::~AsyncSink() {
  worker_.stop();
  thread_.join();
}

void AsyncSink::publish(const Verdict& verdict) {
  filling_.add({clock_now(), verdict.shard, verdict});
}

void AsyncSink::withdraw(const std::string& shard) { filling_.add({clock_now(), shard}); }

void AsyncSink::observe(const std::string& shard, Instant now, const models::Sample& sample) {
  if (samples_ == Samples::wanted) filling_.add({now, shard, sample});
}

std::optional<Instant> AsyncSink::last_turn() const {
  const Instant turn = last_turn_;
  return turn == Instant::min() ? std::nullopt : std::optional{turn};
}

void AsyncSink::arm() {
  timer_->expires_after(hand_over_interval);
  timer_->async_wait([this, alive = std::weak_ptr{timer_}](asio::error_code) {
    if (alive.expired()) return;
    last_turn_ = clock_now();
    if (!reading_.exchange(true)) hand_over();
    arm();
  });
}

void AsyncSink::hand_over() {
  std::swap(filling_, handed_);
  asio::post(worker_, [this] {
    reader_(handed_);
    reading_ = false;
  });
}

std::string host_name() { return printable(asio::ip::host_name()); }

}  // namespace precog::agent
