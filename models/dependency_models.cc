#include "models/dependency_models.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// Every waiting job ages, and every pool fills at first, so a climb counts from half the limit.
constexpr double least_share = 0.5;

constexpr Resource watched(const char* cause, const char* subject, std::string (*print)(double)) {
  return {.cause = cause, .subject = subject, .print = print, .least_share = least_share};
}

constexpr Resource queue_age = watched("queue_age", "the oldest job's wait", print_time);
constexpr Resource queue_length = watched("queue_length", "jobs waiting", print_count);
constexpr Resource postgres_connections =
    watched("connections", "connections against max_connections less the reserved", print_count);

// Long enough to see whether a burst is draining, and for an old job that was put back to be taken.
constexpr Duration patience = 5s;
constexpr Duration drain_window = 1min;

Verdict worst(std::initializer_list<const Assessment*> findings, std::string figures) {
  Verdict verdict = merge(findings);
  verdict.forecast = verdict.fault_in.has_value();
  if (verdict.state == State::ok) verdict.evidence = std::move(figures);
  return verdict;
}

std::string waiting(const QueueReading& reading) {
  return print_count(reading.length) + " waiting";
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
  std::optional<Usage> age;
  if (reading.age) age = Usage{to_seconds(*reading.age), to_seconds(limits_.age)};
  age_.observe(now, age);
  length_.observe(now, Usage{reading.length, limits_.length});
  recent_lengths_.emplace_back(now, reading.length);
  while (now - recent_lengths_.front().first > drain_window) recent_lengths_.pop_front();

  Verdict verdict = worst({&age_.finding(), &length_.finding()}, figures(reading));
  if (verdict.state == State::warn) {
    if (verdict.cause == queue_age.cause) verdict.evidence += "; " + waiting(reading);
  } else if (!reading.age_hidden_by.empty()) {
    verdict = blind("job_unreadable", reading.age_hidden_by + "; " + figures(reading));
  }
  // Draining keeps a warning from being raised but lifts none, or a queue that falls behind in a
  // sawtooth would flap.
  if (verdict.state == State::ok || (!raised_ && drains_in_time(now, reading))) {
    troubled_since_.reset();
  } else if (!troubled_since_) {
    troubled_since_ = now;
  }
  raised_ = troubled_since_ && now - *troubled_since_ >= patience;
  return raised_ ? verdict : worst({}, figures(reading));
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

Verdict PostgresModel::observe(Instant now, Usage connections) {
  connections_.observe(now, connections);
  return worst({&connections_.finding()},
               std::format("{:.0f} of {:.0f} connections", connections.level, connections.limit));
}

Verdict PostgresModel::full() {
  const Assessment finding =
      warning(postgres_connections.cause, "PostgreSQL has no connection left for the agent");
  return worst({&finding}, "");
}

}  // namespace precog::models
