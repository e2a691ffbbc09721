#pragma once

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <functional>
#include <thread>

#include "agent/lifetime.h"
#include "agent/sinks/sink_event.h"
#include "agent/sinks/verdict_sink.h"
#include "models/sample.h"

namespace precog::agent {

// A sink whose work is done off the event loop. The loop only queues events, and hands the queue
// over ten times a second if the last one has been read. It never waits for the reader.
class AsyncSink : public VerdictSink {
 public:
  enum class Samples : bool { ignored, wanted };
  using Reader = std::function<void(SinkEventQueue&)>;

  // Runs `worker` on a thread of low priority, and there calls `reader` with each queue, even an
  // empty one.
  AsyncSink(asio::io_context& loop, asio::io_context& worker, Samples samples, Reader reader);

  void publish(const Verdict& verdict) final;
  void withdraw(const std::string& shard) final;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) final;

  // When the event loop last ran this sink's timer, if it has. Any thread may ask.
  std::optional<Instant> last_loop_tick() const;

 private:
  void arm();
  void hand_over();

  asio::io_context& worker_;
  Samples samples_;
  Reader reader_;
  asio::steady_timer timer_;
  SinkEventQueue filling_;
  SinkEventQueue handed_;  // The worker's while `reading_` is set.
  std::atomic<bool> reading_ = false;
  std::atomic<Instant> last_loop_tick_{Instant::min()};
  Lifetime lifetime_;
  std::jthread thread_;
};

// Lowers the priority of the calling thread, so that it does not delay the event loop.
void lower_thread_priority();

}  // namespace precog::agent
