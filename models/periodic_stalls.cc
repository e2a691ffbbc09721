#include "models/periodic_stalls.h"

#include <algorithm>
#include <optional>

namespace precog::models {
namespace {

constexpr std::size_t remembered_stalls = 24;
constexpr std::size_t most_recurrences = 4;
// Among frequent random stalls, three equal intervals turn up by chance; four hardly ever do.
constexpr int intervals_needed = 4;
// More intervals are needed until the probability that random ones would be as even is this low.
constexpr double coincidence_probability = 1e-4;
constexpr Duration tolerance = 100ms;
constexpr Duration shortest_period = 700ms;
constexpr Duration least_slack = 20ms;
constexpr Duration greatest_slack = 140ms;
constexpr int misses_allowed = 1;

Duration distance(Instant a, Instant b) { return std::chrono::abs(a - b); }

}  // namespace

void PeriodicStalls::observe_stall(Instant began, Duration length) {
  if (stalls_.size() == remembered_stalls) stalls_.erase(stalls_.begin());
  stalls_.push_back({began, length});

  // An expected stall replaces its recurrence with a new fit. If a missed stall makes the fit fail,
  // the recurrence continues with its old period.
  std::optional<Recurrence> kept;
  std::erase_if(recurrences_, [&](const Recurrence& recurrence) {
    const Instant missed = recurrence.next.due - recurrence.misses * recurrence.period;
    const Duration off = std::min(distance(began, recurrence.next.due), distance(began, missed));
    if (off > greatest_slack + tolerance) return false;
    kept =
        Recurrence{{began + recurrence.period, recurrence.next.slack, length}, recurrence.period};
    return true;
  });
  if (recurrences_.size() == most_recurrences) return;
  for (auto earlier = std::next(stalls_.rbegin()); earlier != stalls_.rend(); ++earlier) {
    if (fit(began - earlier->began)) return;
  }
  if (kept) recurrences_.push_back(*kept);
}

// Walks back from the latest stall one period at a time, and adds a recurrence if enough stalls
// line up. Returns whether it did.
bool PeriodicStalls::fit(Duration period_guess) {
  if (period_guess < shortest_period) return false;
  const PastStall& latest = stalls_.back();
  std::vector<Duration> intervals;
  Duration period = period_guess;
  Duration total_length = latest.length;
  for (Instant at = latest.began;;) {
    const auto earlier = std::ranges::min_element(
        stalls_, {}, [&](const PastStall& stall) { return distance(stall.began, at - period); });
    if (distance(earlier->began, at - period) > tolerance) break;
    intervals.push_back(at - earlier->began);
    at = earlier->began;
    total_length += earlier->length;
    period = (latest.began - at) / std::ssize(intervals);
  }
  if (std::ssize(intervals) < intervals_needed) return false;

  const auto [shortest, longest] = std::ranges::minmax(intervals);
  const ExpectedStall next{.due = latest.began + period,
                           .slack = std::min(least_slack + longest - shortest, greatest_slack),
                           .length = total_length / (std::ssize(intervals) + 1)};
  const Duration pause = std::max(period - next.length, least_slack);
  const double unevenness = to_seconds(longest - shortest) / to_seconds(pause);
  if (std::pow(unevenness, intervals.size() - 1) > coincidence_probability) return false;
  recurrences_.push_back({next, period});
  return true;
}

void PeriodicStalls::skip_missed(Instant now) {
  for (Recurrence& recurrence : recurrences_) {
    if (recurrence.next.closes() > now) continue;
    recurrence.next.due += recurrence.period;
    ++recurrence.misses;
  }
  std::erase_if(recurrences_,
                [](const Recurrence& recurrence) { return recurrence.misses > misses_allowed; });
}

// A recurrence whose window passed while the agent was stopped is dropped. Its next stalls will
// establish it again.
void PeriodicStalls::restore(Instant now, const SavedState& state) {
  stalls_ = state.stalls;
  recurrences_ = state.recurrences;
  stalls_.resize(std::min(stalls_.size(), remembered_stalls));
  recurrences_.resize(std::min(recurrences_.size(), most_recurrences));
  std::erase_if(recurrences_,
                [&](const Recurrence& recurrence) { return recurrence.next.closes() <= now; });
}

const PeriodicStalls::Recurrence* PeriodicStalls::next() const {
  const auto first = std::ranges::min_element(recurrences_, {},
                                              [](const Recurrence& r) { return r.next.opens(); });
  return first == recurrences_.end() ? nullptr : &*first;
}

}  // namespace precog::models
