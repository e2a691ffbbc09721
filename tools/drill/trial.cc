#include "tools/drill/trial.h"

#include <algorithm>

#include "common/clock.h"
#include "tools/drill/fault_injector.h"
#include "tools/drill/shard_prober.h"

namespace precog::drill {
namespace {

// The overload is a stream of scripts that ends before the trial does.
std::optional<Interval> overload_interval(const Plan& plan) {
  for (const CallStream& stream : plan.traffic) {
    if (runs_script(stream.kind) && stream.during.to < plan.length) return stream.during;
  }
  return std::nullopt;
}

}  // namespace

Trial::Trial(const Scenario& scenario, std::span<const StrategyConfig> strategies,
             std::uint32_t seed)
    : random_{seed}, plan_{scenario.draw(random_)}, shard_{plan_.server} {
  populate(shard_);
  if (const auto interval = overload_interval(plan_))
    overload_ = {*interval, measure_capacity(shard_)};
  const auto calls = draw_calls(plan_, overload_ ? overload_->capacity : 0, random_);
  for (const StrategyConfig& config : strategies) {
    Participant& participant = participants_.emplace_back();
    const Strategy::Ports ports{shard_.port(), participant.fallback.port()};
    participant.strategy = config.start(ports);
    participant.load.emplace(*participant.strategy, ports, plan_.callers, calls);
  }
  start_ = clock_now() + warm_up_time;
}

std::vector<TrialHistory> Trial::run() {
  FaultInjector injector{shard_};
  const ShardProber prober{shard_.port(), plan_.traffic, start_};
  for (Participant& participant : participants_) participant.load->start(start_);
  auto faults = injector.play(plan_.injections, start_);
  if (overload_) faults.push_back(overload_->during);
  pause_until(start_ + plan_.length + deadline);

  std::vector<TrialHistory> histories;
  for (Participant& participant : participants_) {
    participant.load->join();
    TrialHistory& history = histories.emplace_back(history_so_far(histories.size()));
    history.faults = faults;
    history.overload = overload_;
    history.probes = prober.probes();
    std::ranges::sort(history.probes, {}, &Probe::finished);
  }
  return histories;
}

TrialHistory Trial::history_so_far(std::size_t index) const {
  const Participant& participant = participants_.at(index);
  TrialHistory history{.length = plan_.length,
                       .records = participant.load->records(),
                       .verdicts = participant.strategy->verdicts(start_)};
  for (const Instant arrival : participant.fallback.arrivals()) {
    history.fallback_arrivals.push_back(arrival - start_);
  }
  return history;
}

}  // namespace precog::drill
