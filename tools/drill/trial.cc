#include "tools/drill/trial.h"

#include <algorithm>

#include "common/clock.h"
#include "tools/drill/injector.h"
#include "tools/drill/observer.h"

namespace precog::drill {
namespace {

// Scripts that join others for a part of the trial are its overload.
std::optional<Interval> surge_in(const Plan& plan) {
  for (const Stream& stream : plan.traffic) {
    if (runs_script(stream.kind) && stream.during.to < plan.length) return stream.during;
  }
  return std::nullopt;
}

}  // namespace

Trial::Trial(const Scenario& scenario, std::span<const StrategyConfig> entrants, std::uint32_t seed)
    : dice_{seed}, plan_{scenario.draw(dice_)}, shard_{plan_.server} {
  populate(shard_);
  if (const auto surge = surge_in(plan_)) overload_ = {*surge, measure_capacity(shard_)};
  const auto calls = draw_calls(plan_, overload_ ? overload_->capacity : 0, dice_);
  for (const StrategyConfig& entrant : entrants) {
    Side& side = sides_.emplace_back();
    const Strategy::Ground ground{shard_.port(), side.fallback.port()};
    side.arm = entrant.start(ground);
    side.load.emplace(*side.arm, ground, plan_.callers, calls);
  }
  start_ = clock_now() + settling_time;
}

std::vector<History> Trial::run() {
  Injector injector{shard_};
  const Observer observer{shard_.port(), plan_.traffic, start_};
  for (Side& side : sides_) side.load->begin(start_);
  auto faults = injector.play(plan_.events, start_);
  if (overload_) faults.push_back(overload_->during);
  pause_until(start_ + plan_.length + deadline);

  std::vector<History> histories;
  for (Side& side : sides_) {
    side.load->join();
    History& history = histories.emplace_back(so_far(histories.size()));
    history.faults = faults;
    history.overload = overload_;
    history.probes = observer.probes();
    std::ranges::sort(history.probes, {}, &Probe::finished);
  }
  return histories;
}

History Trial::so_far(std::size_t entrant) const {
  const Side& side = sides_.at(entrant);
  History history{.length = plan_.length,
                  .records = side.load->records(),
                  .announcements = side.arm->announcements(start_)};
  for (const Instant arrival : side.fallback.arrivals()) {
    history.fallback_arrivals.push_back(arrival - start_);
  }
  return history;
}

}  // namespace precog::drill
