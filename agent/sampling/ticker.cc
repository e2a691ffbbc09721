#include "agent/sampling/ticker.h"

#include <algorithm>
#include <thread>

#include "common/clock.h"

namespace precog::agent {
namespace {

constexpr Duration shortest_interval = 5ms;
// Checks that fall close together share one wake-up.
constexpr Duration shortest_sleep = 200us;

// Nearly all of the agent's CPU goes on waking servers with probes. It sends 800 a second at
// most, until that would leave a freeze unseen for too long; and with very many shards the tick
// stretches again, so that the loop keeps time to spare.
Duration probe_interval(std::ptrdiff_t shards) {
  return std::max<Duration>(std::clamp<Duration>(shards * 1250us, shortest_interval, 15ms),
                            shards * 100us);
}

}  // namespace

void Ticker::on_probe_end() {
  // Answers come roughly in order, so a search from the end stops at once.
  const auto waiting = [](const auto& shard) { return shard->sampler().next_check().has_value(); };
  if (armed_for_ != next_tick_ && std::none_of(shards_.rbegin(), shards_.rend(), waiting)) {
    arm(next_tick_);
  }
}

void Ticker::fire() {
  if (shards_.empty()) return;
  for (const auto& shard : shards_) shard->sampler().check();
  if (const Instant now = clock_now(); now >= next_tick_) {
    const Duration interval = probe_interval(std::ssize(shards_));
    next_tick_ = now - next_tick_ < interval ? next_tick_ + interval : now + interval;
    for (const auto& shard : shards_) shard->sampler().probe(now);
    for (const auto& shard : shards_) {
      shard->advance(now);
      shard->sampler().poll(now);
    }
    // The answers are then read in one wake-up, and not in one each.
    if (interval > shortest_interval) std::this_thread::sleep_for(shortest_sleep);
  }
  Instant next = next_tick_;
  const Instant soonest = clock_now() + shortest_sleep;
  for (const auto& shard : shards_) {
    if (const auto check = shard->sampler().next_check())
      next = std::min(next, std::max(*check, soonest));
  }
  arm(next);
}

void Ticker::arm(Instant at) {
  armed_for_ = at;
  timer_.expires_at(at);
  timer_.async_wait([this](asio::error_code error) {
    if (!error) fire();
  });
}

}  // namespace precog::agent
