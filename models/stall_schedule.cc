#include "models/stall_schedule.h"

#include <algorithm>
#include <format>

namespace precog::models {
namespace {

// A recurring stall varies in length, and its shorter turns still keep its rhythm.
constexpr double notable_share = 0.7;

Verdict cut_ahead(Instant now, const ExpectedStall& stall, const char* cause,
                  std::string evidence) {
  Verdict verdict =
      ahead(cut(all_calls, cause, std::move(evidence)), stall.due - now, stall.slack / 2);
  verdict.ends_in = std::chrono::ceil<std::chrono::milliseconds>(
      std::max(stall.due + stall.length - now, Duration{}));
  // Of a stall that is equally likely to begin at any moment of its window.
  verdict.risk =
      std::clamp(to_seconds(now - stall.opens()) / to_seconds(2 * stall.slack), 0.0, 1.0);
  return verdict;
}

}  // namespace

void StallSchedule::observe_stall(Instant ended, Duration length) {
  const auto& fork = forks_.next();
  if (fork && ended >= fork->opens() && length >= fork->length / 2) {
    forks_.dismiss();
  } else if (length >= scaled(deadline_, notable_share)) {
    rhythms_.observe_stall(ended - length, length);
  }
}

void StallSchedule::advance(Instant now, bool probe_is_late) {
  if (!probe_is_late) {
    rhythms_.skip_missed(now);
    if (forks_.next() && forks_.next()->closes() <= now) forks_.dismiss();
  }
  finding_.reset();
  wake_at_.reset();
  expected_ = {};

  if (const auto* rhythm = rhythms_.next(); rhythm != nullptr && attend(now, rhythm->next)) {
    finding_ = cut_ahead(now, rhythm->next, "periodic_stall",
                         std::format("a stall of {} recurs every {} and is due",
                                     describe(rhythm->next.length), describe(rhythm->period)));
  }
  if (const auto& fork = forks_.next(); fork && attend(now, *fork)) {
    finding_ = cut_ahead(now, *fork, "fork",
                         std::format("a fork of about {} is due", describe(fork->length)));
  }
}

bool StallSchedule::attend(Instant now, const ExpectedStall& appointment) {
  const bool open = now >= appointment.opens();
  const Instant change = open ? appointment.closes() : appointment.opens();
  if (change > now) wake_at_ = std::min(change, wake_at_.value_or(change));
  if (open) expected_ = std::max(expected_, appointment.length);
  return open && appointment.length >= deadline_;
}

}  // namespace precog::models
