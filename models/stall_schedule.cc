#include "models/stall_schedule.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// Stalls of this share of the deadline are tracked too, because a periodic stall varies in length
// and its shorter occurrences must not count as misses.
constexpr double tracked_share = 0.7;

Verdict cut_ahead(Instant now, const ExpectedStall& stall, const char* cause,
                  std::string evidence) {
  Verdict verdict =
      as_forecast(cut(all_calls, cause, std::move(evidence)), stall.due - now, stall.slack / 2);
  verdict.ends_in = std::chrono::ceil<std::chrono::milliseconds>(
      std::max(stall.due + stall.length - now, Duration{}));
  // The stall is taken to be equally likely to begin at any moment of its window.
  verdict.risk =
      std::clamp(to_seconds(now - stall.opens()) / to_seconds(2 * stall.slack), 0.0, 1.0);
  return verdict;
}

}  // namespace

void StallSchedule::observe_stall(Instant ended, Duration length) {
  const auto& fork = forks_.next();
  if (fork && ended >= fork->opens() && length >= fork->length / 2) {
    forks_.dismiss();
  } else if (length >= scaled(deadline_, tracked_share)) {
    periodic_.observe_stall(ended - length, length);
  }
}

void StallSchedule::advance(Instant now, bool probe_is_late) {
  if (!probe_is_late) {
    periodic_.skip_missed(now);
    if (forks_.next() && forks_.next()->closes() <= now) forks_.dismiss();
  }
  assessment_.reset();
  wake_at_.reset();
  expected_ = {};

  if (const auto* recurrence = periodic_.next();
      recurrence != nullptr && track(now, recurrence->next)) {
    assessment_ =
        cut_ahead(now, recurrence->next, "periodic_stall",
                  std::format("a stall of {} recurs every {} and is due",
                              describe(recurrence->next.length), describe(recurrence->period)));
  }
  if (const auto& fork = forks_.next(); fork && track(now, *fork)) {
    assessment_ = cut_ahead(now, *fork, "fork",
                            std::format("a fork of about {} is due", describe(fork->length)));
  }
}

bool StallSchedule::track(Instant now, const ExpectedStall& stall) {
  const bool open = now >= stall.opens();
  const Instant change = open ? stall.closes() : stall.opens();
  if (change > now) wake_at_ = std::min(change, wake_at_.value_or(change));
  if (open) expected_ = std::max(expected_, stall.length);
  return open && stall.length >= deadline_;
}

}  // namespace precog::models
