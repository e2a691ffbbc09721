#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "agent/news.h"
#include "agent/outlet.h"

namespace asio {
class io_context;
}

namespace precog::agent {

// An outlet whose work is done off the event loop. The loop only queues the news, and hands the
// queue over ten times a second if the last one has been read; it never waits for the reader.
class Sideline : public Outlet {
 public:
  enum class Samples : bool { ignored, wanted };
  using Reader = std::function<void(NewsQueue&)>;

  // Runs `worker` on a thread of low priority, and there calls `reader`, with or without news.
  Sideline(asio::io_context& loop, asio::io_context& worker, Samples samples, Reader reader);
  ~Sideline() override;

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
  NewsQueue filling_;
  NewsQueue handed_;  // The worker's while `reading_` is set.
  std::atomic<bool> reading_ = false;
  std::atomic<Instant> last_turn_{Instant::min()};
  std::thread thread_;
};

// Lowers the priority of the calling thread.
void give_way_to_the_loop();

// The name by which the page and alerts say which agent is speaking.
std::string host_name();

}  // namespace precog::agent
