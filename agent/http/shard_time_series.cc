#include "agent/http/shard_time_series.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/resources.h"

namespace precog::agent {
namespace {

using namespace models;

constexpr float unknown = std::numeric_limits<float>::quiet_NaN();
// A hung server answers no INFO, so the last one expires rather than pass for current.
constexpr Duration readings_lifetime = 5s;

std::int64_t second_of(Instant time) { return time.time_since_epoch() / 1s; }

}  // namespace

ShardTimeSeries::ShardTimeSeries() {
  for (Second& second : ring_) second.fill(unknown);
}

void ShardTimeSeries::observe(Instant now, const Sample& sample) {
  advance(now);
  if (const auto* tick = std::get_if<Tick>(&sample)) {
    take(*tick);
  } else if (const auto* pending = std::get_if<ProbePending>(&sample)) {
    record_max(Series::longest_wait, round_trip_ + to_seconds(pending->age));
  } else if (const auto* reply = std::get_if<ProbeReply>(&sample)) {
    if (reply->delay == 0us) return;  // It is in the next tick.
    record_max(Series::longest_wait, round_trip_ + to_seconds(reply->delay));
    count_probes(round_trip_ + to_seconds(reply->delay), 1);
  } else if (const auto* settings = std::get_if<ServerConfig>(&sample)) {
    readings_.settings = *settings;
  } else if (const auto* host = std::get_if<HostStats>(&sample)) {
    readings_.update(*host);
  } else if (const auto* info = std::get_if<Info>(&sample)) {
    if (info->changed(InfoField::run_id, readings_.info))
      readings_ = {.settings = readings_.settings};
    readings_.info = *info;
    read_at_ = now;
    for (const Series series : {Series::connections, Series::memory, Series::host_memory}) {
      if (const auto used = usage(series, now)) record_max(series, used->level);
    }
  }
}

double ShardTimeSeries::at(Series series, Instant now, std::int64_t seconds_ago) const {
  const std::int64_t second = second_of(now) - seconds_ago;
  if (second < 0 || second > second_ || second <= second_ - seconds_kept) return unknown;
  return ring_[second % seconds_kept][std::to_underlying(series)];
}

std::optional<ResourceUsage> ShardTimeSeries::usage(Series series, Instant now) const {
  const Info& info = readings_.info;
  if (now - read_at_ > readings_lifetime) return std::nullopt;
  if (series == Series::host_memory) return measure("host_memory", readings_);
  if (series == Series::connections && info[InfoField::clients]) {
    return measure("connections", readings_)
        .value_or(ResourceUsage{info.or_zero(InfoField::clients), 0});
  }
  if (series == Series::memory && info[InfoField::used_memory]) {
    return ResourceUsage{
        info.or_zero(InfoField::used_memory) - info.or_zero(InfoField::memory_not_counted),
        info.or_zero(InfoField::max_memory)};
  }
  return std::nullopt;
}

void ShardTimeSeries::advance(Instant now) {
  second_ = std::max(second_, second_of(now) - seconds_kept);
  while (second_ < second_of(now)) {
    ring_[++second_ % seconds_kept].fill(unknown);
    this_second_ = {};
  }
}

void ShardTimeSeries::take(const Tick& tick) {
  if (tick.on_time == 0) return;
  round_trip_ = to_seconds(tick.round_trip_sum) / tick.on_time;
  count_probes(round_trip_, tick.on_time);
  record_max(Series::longest_wait, round_trip_);
  this_second_.on_time += tick.on_time;
  this_second_.round_trip_sum += tick.round_trip_sum;
  current(Series::round_trip) =
      static_cast<float>(to_seconds(this_second_.round_trip_sum) / this_second_.on_time);
}

void ShardTimeSeries::record_max(Series series, double value) {
  current(series) = std::fmax(current(series), static_cast<float>(value));
}

void ShardTimeSeries::count_probes(double seconds, int probes) {
  probes_.counts[std::ranges::lower_bound(bucket_bounds, seconds) - bucket_bounds.begin()] +=
      probes;
  probes_.sum += seconds * probes;
}

float& ShardTimeSeries::current(Series series) {
  return ring_[second_ % seconds_kept][std::to_underlying(series)];
}

}  // namespace precog::agent
