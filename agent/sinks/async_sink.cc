#include "agent/sinks/async_sink.h"

#include <sched.h>
#include <sys/resource.h>

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>

#include "common/clock.h"

namespace precog::agent {
namespace {

constexpr auto hand_over_interval = 100ms;
constexpr int worker_niceness = 10;

}  // namespace

// A batch thread never preempts another on waking. On Linux both calls affect this thread alone.
void lower_thread_priority() {
  const sched_param none{};
  sched_setscheduler(0, SCHED_BATCH, &none);
  setpriority(PRIO_PROCESS, 0, worker_niceness);
}

AsyncSink::AsyncSink(asio::io_context& loop, asio::io_context& worker, Samples samples,
                     Reader reader)
    : worker_{worker},
      samples_{samples},
      reader_{std::move(reader)},
      timer_{loop},
      thread_{[&worker](const std::stop_token& stop) {
        const std::stop_callback on_stop{stop, [&] { worker.stop(); }};
        lower_thread_priority();
        const auto work = asio::make_work_guard(worker);
        worker.run();
      }} {
  arm();
}

void AsyncSink::publish(const Verdict& verdict) {
  filling_.add({clock_now(), verdict.shard, verdict});
}

void AsyncSink::withdraw(const std::string& shard) { filling_.add({clock_now(), shard}); }

void AsyncSink::observe(const std::string& shard, Instant now, const models::Sample& sample) {
  if (samples_ == Samples::wanted) filling_.add({now, shard, sample});
}

std::optional<Instant> AsyncSink::last_loop_tick() const {
  const Instant tick = last_loop_tick_;
  return tick == Instant::min() ? std::nullopt : std::optional{tick};
}

void AsyncSink::arm() {
  timer_.expires_after(hand_over_interval);
  timer_.async_wait(lifetime_.guard([this](asio::error_code) {
    last_loop_tick_ = clock_now();
    if (!reading_.exchange(true)) hand_over();
    arm();
  }));
}

void AsyncSink::hand_over() {
  std::swap(filling_, handed_);
  asio::post(worker_, [this] {
    reader_(handed_);
    reading_ = false;
  });
}

}  // namespace precog::agent
