#include "agent/sampling/shard_registry.h"

#include <algorithm>

#include "agent/log.h"
#include "common/clock.h"

namespace precog::agent {

ShardRegistry::ShardRegistry(asio::io_context& loop, const AgentOptions& options,
                             ModelFactory make_model, VerdictSink& sink)
    : make_model_{std::move(make_model)},
      sink_{sink},
      context_{.loop = loop,
               .file_reader = file_reader_,
               .on_probe_end = [this] { ticker_.on_probe_end(); }},
      ticker_{loop, shards_} {
  configure(options);
}

ShardRegistry::~ShardRegistry() {
  persistence_->save_states();
  persistence_->close();
}

void ShardRegistry::configure(const AgentOptions& options) {
  // A trace's header says whether its cuts were enforced, so a change of that starts a new run.
  const bool trace_misleads =
      options.shadow != shadow_ && !options.recording.record_directory.empty();
  if (!persistence_ || persistence_->options() != options.recording || trace_misleads) {
    auto persistence = std::make_unique<ModelPersistence>(context_.loop, options);
    if (persistence_) persistence_->close();
    replaced_persistence_ = std::exchange(persistence_, std::move(persistence));
  }
  shadow_ = options.shadow;
  context_.write_probe = options.write_probe;
}

void ShardRegistry::set(std::vector<ShardSpec> specs) {
  std::map<std::string, std::unique_ptr<Shard>> leaving;
  for (auto& shard : shards_) leaving[shard->verdict().shard] = std::move(shard);
  std::vector<std::unique_ptr<Shard>> staying;
  staying.reserve(specs.size());
  auto was_resolved = std::exchange(resolved_, {});
  for (const ShardSpec& spec : specs) {
    auto known = leaving.extract(spec.name);
    const std::string& before = was_resolved[spec.name];
    const bool moved = !before.empty() && !spec.resolved.empty() && before != spec.resolved;
    resolved_[spec.name] = spec.resolved;
    staying.push_back(known && !moved ? std::move(known.mapped()) : nullptr);
  }
  // First, because a name that is given up may be about to become another shard's alias.
  for (const auto& [name, shard] : leaving) {
    log::info(name + " is no longer watched");
    sink_.withdraw(name);
  }
  leaving.clear();

  shards_ = std::move(staying);
  for (std::ptrdiff_t i = 0; i < std::ssize(specs); ++i) {
    // Spreads the shards' INFO over the period.
    const Instant phase = clock_now() + models::tick_interval * i / std::ssize(specs);
    if (shards_[i]) {
      update(*shards_[i], std::move(specs[i]));
    } else {
      shards_[i] = make_shard(std::move(specs[i]), phase);
    }
  }
  replaced_persistence_.reset();
  ticker_.start();
}

Verdict ShardRegistry::identity_of(const ShardSpec& spec) const {
  return {.shard = spec.name,
          .aliases = spec.aliases,
          .cluster = spec.cluster,
          .deadline = spec.deadline,
          .shadow = shadow_};
}

std::unique_ptr<models::Model> ShardRegistry::new_model(const ShardSpec& spec,
                                                        const std::optional<Handover>& handover) {
  return persistence_->attach(spec.name, spec.deadline,
                              make_model_(spec.deadline, persistence_->options().parameters),
                              handover);
}

std::unique_ptr<Shard> ShardRegistry::make_shard(ShardSpec spec, Instant phase) {
  auto model = new_model(spec, {});
  return std::make_unique<Shard>(context_, std::move(spec.settings), phase, std::move(model),
                                 identity_of(spec), sink_);
}

void ShardRegistry::update(Shard& shard, ShardSpec spec) {
  const bool needs_new_model = replaced_persistence_ || shard.verdict().deadline != spec.deadline;
  shard.change(identity_of(spec), needs_new_model ? new_model(spec, shard.handover()) : nullptr);
  shard.sampler().set_connection_settings(std::move(spec.settings));
}

}  // namespace precog::agent
