#pragma once

#include "agent/agent.h"
#include "agent/recording/model_persistence.h"
#include "agent/sampling/ticker.h"
#include "agent/shard_spec.h"

namespace precog::agent {

// The shards being watched. They come and go, and their settings change, while the loop runs; one
// that stays keeps its connections and what it has learned.
class ShardRegistry {
 public:
  // This and configure() throw std::runtime_error, and change nothing, if a folder is unusable.
  ShardRegistry(asio::io_context& loop, const AgentOptions& options, ModelFactory make_model,
                VerdictSink& sink);
  ~ShardRegistry();

  // Takes full effect at the next set().
  void configure(const AgentOptions& options);
  void set(std::vector<ShardSpec> specs);

 private:
  Verdict identity_of(const ShardSpec& spec) const;
  std::unique_ptr<models::Model> new_model(const ShardSpec& spec,
                                           const std::optional<Handover>& handover);
  std::unique_ptr<Shard> make_shard(ShardSpec spec, Instant phase);
  void update(Shard& shard, ShardSpec spec);

  ModelFactory make_model_;
  VerdictSink& sink_;
  bool shadow_ = false;
  asio::thread_pool file_reader_{1};
  SamplingContext context_;
  std::unique_ptr<ModelPersistence> persistence_;
  // Kept until the models that use it have been replaced too.
  std::unique_ptr<ModelPersistence> replaced_persistence_;
  std::vector<std::unique_ptr<Shard>> shards_;
  std::map<std::string, std::string> resolved_;  // By shard.
  Ticker ticker_;
};

}  // namespace precog::agent
