#pragma once

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <map>

#include "agent/lifetime.h"
#include "agent/options.h"
#include "agent/recording/latest_samples.h"
#include "agent/recording/recorder.h"
#include "agent/recording/state_store.h"
#include "common/clock.h"
#include "common/periodic_trigger.h"
#include "models/model.h"

namespace precog::agent {

// Connects the judges to the recorder and the state store, where those are asked for. It runs on
// the event loop and, but for reading a new shard's state, leaves the disk to other threads.
class Persistence {
 public:
  Persistence(asio::io_context& loop, const AgentOptions& options);
  Persistence(const Persistence&) = delete;
  ~Persistence();

  const RecordingOptions& options() const { return options_; }

  // Gives the judge what was handed over or, failing that, what was saved. The result
  // stands in for it, and must not outlive the journal.
  std::unique_ptr<models::Model> attach(const std::string& shard, Duration deadline,
                                        std::unique_ptr<models::Model> judge,
                                        const std::optional<Handover>& handover);

  // Done twice a minute anyway.
  void save_states();
  // Writes what is left of the trace, and waits for all writing to end.
  void close();

 private:
  class Tap;

  // A thread for one kind of file, so that neither waits for the other's disk.
  struct Worker {
    Worker() : backlog{0}, thread{1} {}

    template <typename Job>
    void post(Job job);

    std::atomic<int> backlog;
    asio::thread_pool thread;
  };

  void arm();
  void send_batch();

  RecordingOptions options_;
  std::map<std::uint32_t, const Tap*> taps_;
  std::uint32_t next_shard_ = 0;
  asio::steady_timer timer_;

  std::optional<Recorder> recorder_;
  trace::Batch batch_;
  std::uint64_t batch_number_ = 0;
  std::optional<Worker> trace_worker_;

  std::optional<StateStore> store_;
  PeriodicTrigger save_pace_;
  std::optional<Worker> state_worker_;
  Lifetime lifetime_;
};

}  // namespace precog::agent
