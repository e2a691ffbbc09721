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
#include "common/periodic_trigger.h"
#include "common/time.h"
#include "models/model.h"

namespace precog::agent {

// Connects the shards' models to the recorder and the state store, where those are turned on. It
// runs on the event loop, and leaves the disk to other threads, except to read a new shard's state.
class ModelPersistence {
 public:
  ModelPersistence(asio::io_context& loop, const AgentOptions& options);
  ModelPersistence(const ModelPersistence&) = delete;
  ~ModelPersistence();

  const RecordingOptions& options() const { return options_; }

  // Starts the model from `handover` or, without one, from its saved state. Use the result in place
  // of the model; it must not outlive this object.
  std::unique_ptr<models::Model> attach(const std::string& shard, Duration deadline,
                                        std::unique_ptr<models::Model> model,
                                        const std::optional<Handover>& handover);

  // Also called every 30 s by a timer.
  void save_states();
  // Writes what is left of the trace, and waits for all writing to end.
  void close();

 private:
  class RecordingModel;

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
  std::map<std::uint32_t, const RecordingModel*> models_;
  std::uint32_t next_shard_ = 0;
  asio::steady_timer timer_;

  std::optional<Recorder> recorder_;
  trace::TraceBatch batch_;
  std::uint64_t batch_number_ = 0;
  std::optional<Worker> trace_worker_;

  std::optional<StateStore> store_;
  PeriodicTrigger save_trigger_;
  std::optional<Worker> state_worker_;
  Lifetime lifetime_;
};

}  // namespace precog::agent
