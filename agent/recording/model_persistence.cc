#include "agent/recording/model_persistence.h"

#include <asio/post.hpp>

#include "common/clock.h"

namespace precog::agent {
namespace {

using models::Sample;

// Leaves the writer time to finish, so that a kill -9 loses at most one second of the trace.
constexpr Duration batch_interval = 750ms;
constexpr Duration save_interval = 30s;
// Past this many unwritten batches the disk has hung, and further ones are dropped.
constexpr int longest_backlog = 16;

}  // namespace

// Wraps a model, and records each sample that it observes.
class ModelPersistence::RecordingModel final : public models::Model {
 public:
  RecordingModel(ModelPersistence& persistence, std::uint32_t shard, std::string name,
                 Duration deadline, std::unique_ptr<Model> model)
      : persistence_{persistence},
        shard_{shard},
        name_{std::move(name)},
        deadline_{deadline},
        model_{std::move(model)} {
    persistence_.models_[shard_] = this;
  }
  ~RecordingModel() override { persistence_.models_.erase(shard_); }

  void observe(Instant now, const Sample& sample) override {
    model_->observe(now, sample);
    if (!persistence_.recorder_) return;
    persistence_.batch_.events.push_back({shard_, now, sample});
    latest_samples_.note(sample);
  }
  const Verdict& verdict() const override { return model_->verdict(); }
  std::optional<Instant> wake_at() const override { return model_->wake_at(); }
  void wake() override { model_->wake(); }
  models::LearnedState learned_state(Instant now) const override {
    return model_->learned_state(now);
  }

  trace::ShardState state(Instant now) const { return {name_, deadline_, learned_state(now)}; }

  // Adds to the first batch of a new file what a replay needs to start from `now`.
  void add_to_opening(Instant now, trace::TraceBatch& opening) const {
    opening.starts.push_back({shard_, name_, now, learned_state(now), deadline_});
    for (const auto& sample : latest_samples_.samples())
      opening.events.push_back({shard_, now, sample});
  }

 private:
  ModelPersistence& persistence_;
  std::uint32_t shard_;
  std::string name_;
  Duration deadline_;
  std::unique_ptr<Model> model_;
  LatestSamples latest_samples_;
};

template <typename Job>
void ModelPersistence::Worker::post(Job job) {
  ++backlog;
  asio::post(thread, [this, job = std::move(job)] {
    job();
    --backlog;
  });
}

ModelPersistence::ModelPersistence(asio::io_context& loop, const AgentOptions& options)
    : options_{options.recording},
      timer_{loop},
      save_trigger_{save_interval, clock_now() + save_interval} {
  if (!options_.state_directory.empty()) {
    store_.emplace(options_.state_directory);
    state_worker_.emplace();
  }
  if (!options_.record_directory.empty()) {
    const auto started = (clock_now() + wall_offset()).time_since_epoch();
    recorder_.emplace(options_.record_directory, options_.record_limit_bytes,
                      trace::TraceHeader{.run = static_cast<std::uint64_t>(started.count()),
                                         .deadline = options.deadline,
                                         .shadow = options.shadow,
                                         .parameters = options_.parameters});
    recorder_->open(0, {});
    trace_worker_.emplace();
  }
  if (store_ || recorder_) arm();
}

ModelPersistence::~ModelPersistence() = default;

std::unique_ptr<models::Model> ModelPersistence::attach(const std::string& shard, Duration deadline,
                                                        std::unique_ptr<models::Model> model,
                                                        const std::optional<Handover>& handover) {
  trace::ShardStart start{
      .shard = next_shard_++, .name = shard, .at = clock_now(), .deadline = deadline};
  if (handover) {
    start.learned_state = handover->learned_state;
  } else if (store_) {
    start.learned_state = store_->load(shard, deadline);
  }
  model->restore(start.at, start.learned_state);
  if (recorder_) batch_.starts.push_back(start);
  if (store_ || recorder_) {
    model = std::make_unique<RecordingModel>(*this, start.shard, shard, deadline, std::move(model));
  }
  if (!handover) return model;
  for (const Sample& sample : handover->samples) model->observe(start.at, sample);
  return model;
}

void ModelPersistence::close() {
  timer_.cancel();
  if (recorder_) send_batch();
  for (auto* worker : {&trace_worker_, &state_worker_}) {
    if (*worker) (*worker)->thread.join();
  }
}

void ModelPersistence::arm() {
  timer_.expires_after(batch_interval);
  timer_.async_wait(lifetime_.guard([this](asio::error_code error) {
    if (error) return;
    if (recorder_) send_batch();
    if (store_ && state_worker_->backlog == 0 && save_trigger_.due(clock_now())) save_states();
    arm();
  }));
}

void ModelPersistence::send_batch() {
  trace::TraceBatch batch = std::exchange(batch_, {});
  batch_.events.reserve(batch.events.size() * 3 / 2);
  const std::uint64_t number = batch_number_++;
  if (trace_worker_->backlog >= longest_backlog) return;

  std::optional<trace::TraceBatch> opening;
  if (recorder_->wants_opening()) {
    opening.emplace();
    const Instant now = clock_now();
    for (const auto& [shard, model] : models_) model->add_to_opening(now, *opening);
  }
  trace_worker_->post([this, number, batch = std::move(batch), opening = std::move(opening)] {
    recorder_->write(number, batch);
    if (opening) recorder_->open(number + 1, *opening);
  });
}

void ModelPersistence::save_states() {
  if (!store_) return;
  std::vector<trace::ShardState> states;
  states.reserve(models_.size());
  for (const auto& [shard, model] : models_) {
    states.push_back(model->state(clock_now()));
  }
  state_worker_->post([this, states = std::move(states)] { store_->save(states); });
}

}  // namespace precog::agent
