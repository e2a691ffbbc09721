#include "tests/models/queueing_server.h"

#include <algorithm>
#include <utility>

namespace precog::models {
namespace {

constexpr Duration step = 1ms;

}  // namespace

QueueingServer::Outcome QueueingServer::offer(Load load, Duration duration) {
  const double capacity_per_step = to_seconds(step) / to_seconds(options_.service);
  std::poisson_distribution arrivals{load.obedient * capacity_per_step};
  Outcome outcome;
  for (Duration elapsed{}; elapsed < duration; elapsed += step) {
    shard.run(step);
    if (elapsed % 20ms == 0ms) fraction_ = shard.verdict().fraction;
    if (elapsed % 5ms == 0ms && !probe_sent_) probe_sent_ = shard.now();
    if (shard.verdict().cause == "overload") outcome.last_shed = elapsed;
    for (int count = arrivals(random_); count > 0; --count) {
      ++outcome.offered;
      if (uniform(random_, 0, 1) < fraction_) {
        ++outcome.shed;
      } else {
        waiting_.obedient.push_back(shard.now());
      }
    }
    waiting_.ignoring = std::max(waiting_.ignoring, load.ignoring - running_.ignoring);
    if (shard.now() >= batch_ends_) next_batch(load, outcome);
    if (probe_sent_) report_pending(shard.now() - *probe_sent_);
  }
  outcome.goodput *= to_seconds(options_.service) / to_seconds(duration);
  return outcome;
}

void QueueingServer::next_batch(Load load, Outcome& outcome) {
  for (const Instant sent : running_.obedient) {
    if (shard.now() - sent <= options_.deadline) {
      ++outcome.goodput;
    } else {
      ++outcome.late;
    }
  }
  const int returning = std::clamp(load.ignoring - waiting_.ignoring, 0, running_.ignoring);
  waiting_.ignoring += static_cast<int>(returning * uniform(noise_, 0, options_.unevenness));
  running_ = std::exchange(waiting_, {});
  const double slowness = 1 + uniform(noise_, -1, 1) * options_.unevenness;
  batch_ends_ = shard.now() + scaled(options_.service * running_.size(), slowness);
  if (probe_sent_ && (probe_in_batch_ || running_.size() == 0)) {
    shard.feed(ProbeReply{shard.now() - *std::exchange(probe_sent_, std::nullopt)});
    next_age_ = late_after;
  }
  probe_in_batch_ = probe_sent_.has_value();
}

void QueueingServer::report_pending(Duration age) {
  if (age < next_age_) return;
  next_age_ = next_pending_age(age);
  ProbePending pending{.age = age, .second_connection_silent = age >= 6ms};
  if (options_.state) {
    pending.thread = {
        .state = *options_.state, .cpu_time = age, .io_calls = age / options_.service};
  }
  shard.feed(pending);
}

}  // namespace precog::models
