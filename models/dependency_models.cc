#include "models/dependency_models.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// Every waiting job ages and every new pool fills, so growth below half the limit is ignored.
constexpr double least_share = 0.5;

constexpr Resource dependency_resource(const char* cause, const char* subject,
                                       std::string (*format)(double),
                                       std::optional<Duration> warns_nearly_full_after = {}) {
  return {.cause = cause,
          .subject = subject,
          .format = format,
          .warns_nearly_full_after = warns_nearly_full_after,
          .least_share = least_share};
}

constexpr Resource queue_age =
    dependency_resource("queue_age", "the oldest job's wait", describe_seconds);
constexpr Resource queue_length =
    dependency_resource("queue_length", "jobs waiting", describe_count);
constexpr Resource postgres_connections = dependency_resource(
    "connections", "connections against max_connections less the reserved", describe_count, 0s);

// How long trouble must last before it is reported. That is enough to see whether a burst is
// draining, and for a worker to take an old job that was requeued.
constexpr Duration warning_delay = 5s;
constexpr Duration drain_window = 1min;

Verdict merged_or_ok(std::initializer_list<const Assessment*> assessments, std::string figures) {
  Verdict verdict = merge(assessments);
  verdict.forecast = verdict.fault_in.has_value();
  if (verdict.state == State::ok) verdict.evidence = std::move(figures);
  return verdict;
}

std::string waiting(const QueueReading& reading) {
  return describe_count(reading.length) + " waiting";
}

std::string figures(const QueueReading& reading) {
  std::string text = waiting(reading);
  if (reading.age && reading.length > 0) text += ", the oldest for " + describe(*reading.age);
  return text;
}

}  // namespace

QueueModel::QueueModel(QueueLimits limits)
    : limits_{limits}, age_{queue_age}, length_{queue_length} {}

Verdict QueueModel::observe(Instant now, const QueueReading& reading) {
  std::optional<ResourceUsage> age;
  if (reading.age) age = ResourceUsage{to_seconds(*reading.age), to_seconds(limits_.age)};
  age_.observe(now, age);
  length_.observe(now, ResourceUsage{reading.length, limits_.length});
  recent_lengths_.emplace_back(now, reading.length);
  while (now - recent_lengths_.front().first > drain_window) recent_lengths_.pop_front();

  Verdict verdict = merged_or_ok({&age_.assessment(), &length_.assessment()}, figures(reading));
  if (verdict.state == State::warn) {
    if (verdict.cause == queue_age.cause) verdict.evidence += "; " + waiting(reading);
  } else if (!reading.age_error.empty()) {
    verdict = blind("job_unreadable", reading.age_error + "; " + figures(reading));
  }
  // Draining prevents a new warning but does not clear one. Otherwise the warning would flap for a
  // queue that falls behind in a sawtooth.
  if (verdict.state == State::ok || (!reporting_ && drains_in_time(now, reading))) {
    troubled_since_.reset();
  } else if (!troubled_since_) {
    troubled_since_ = now;
  }
  reporting_ = troubled_since_ && now - *troubled_since_ >= warning_delay;
  return reporting_ ? verdict : merged_or_ok({}, figures(reading));
}

// The jobs of a burst age together until the last is taken, just as those of a stuck queue do. Only
// the falling length tells the two apart.
bool QueueModel::drains_in_time(Instant now, const QueueReading& reading) const {
  const auto [peak_at, peak] =
      std::ranges::max(recent_lengths_, {}, &std::pair<Instant, double>::second);
  if (peak <= reading.length) return false;
  const double seconds_left = reading.length * to_seconds(now - peak_at) / (peak - reading.length);
  return seconds_left < to_seconds(limits_.age - reading.age.value_or(0s));
}

PostgresModel::PostgresModel() : connections_{postgres_connections} {}

Verdict PostgresModel::observe(Instant now, ResourceUsage connections) {
  connections_.observe(now, connections);
  return merged_or_ok(
      {&connections_.assessment()},
      std::format("{:.0f} of {:.0f} connections", connections.level, connections.limit));
}

Verdict PostgresModel::full() {
  const Assessment assessment =
      warning(postgres_connections.cause, "PostgreSQL has no connection left for the agent");
  return merged_or_ok({&assessment}, "");
}

}  // namespace precog::models
