#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "agent/sinks/sink_event.h"
#include "agent/sinks/verdict_sink.h"
#include "models/sample.h"

namespace asio {
class io_context;
}

namespace precog::agent {

// An outlet whose work is done off the event loop. The loop only queues the news, and hands the
// queue over ten times a second if the last one has been read; it never waits for the reader.
class AsyncSink : public VerdictSink {
 public:
  enum class Samples : bool { ignored, wanted };
  using Reader = std::function<void(SinkEventQueue&)>;

  // Runs `worker` on a thread of low priority, and there calls `reader`, with or without news.
  AsyncSink(asio::io_context& loop, asio::io_context& worker, Samples samples, Reader reader);
  ~AsyncSink() override;

  void publish(const Verdict& verdict) final;
  void withdraw(const std::string& shard) final;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) final;

  // When the event loop last turned, if it has. For any thread.
  std::optional<Instant> last_turn() const;

 private:
  struct Timer;

  void arm();
  void hand_over();

  asio::io_context& worker_;
  Samples samples_;
  Reader reader_;
  std::shared_ptr<Timer> timer_;
  SinkEventQueue filling_;
  SinkEventQueue handed_;  // The worker's while `reading_` is set.
  std::atomic<bool> reading_ = false;
  std::atomic<Instant> last_turn_{Instant::min()};
  std::thread thread_;
};

// Lowers the priority of the calling thread.
void give_way_to_the_loop();

// The name by which the page and alerts say which agent is speaking.
std::string host_name();

}  // namespace precog::agent
