#include "models/periodic_stalls.h"

#include <algorithm>
#include <optional>

namespace precog::models {
namespace {

constexpr std::size_t remembered_stalls = 24;
constexpr std::size_t most_rhythms = 4;
// Among frequent random stalls, three equal intervals turn up by chance; four hardly ever do.
constexpr int intervals_needed = 4;
// More are needed until random pauses would be this unlikely to come out so even.
constexpr double coincidence = 1e-4;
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

  // A stall that was expected is fitted afresh; if a miss has broken its chain, it just carries on.
  std::optional<Rhythm> kept;
  std::erase_if(rhythms_, [&](const Rhythm& rhythm) {
    const Instant missed = rhythm.next.due - rhythm.misses * rhythm.period;
    const Duration off = std::min(distance(began, rhythm.next.due), distance(began, missed));
    if (off > greatest_slack + tolerance) return false;
    kept = Rhythm{{began + rhythm.period, rhythm.next.slack, length}, rhythm.period};
    return true;
  });
  if (rhythms_.size() == most_rhythms) return;
  for (auto earlier = std::next(stalls_.rbegin()); earlier != stalls_.rend(); ++earlier) {
    if (fit(began - earlier->began)) return;
  }
  if (kept) rhythms_.push_back(*kept);
}

// Walks back from the latest stall, a period at a time.
bool PeriodicStalls::fit(Duration period_guess) {
  if (period_guess < shortest_period) return false;
  const Stall& latest = stalls_.back();
  std::vector<Duration> intervals;
  Duration period = period_guess;
  Duration total_length = latest.length;
  for (Instant at = latest.began;;) {
    const auto earlier = std::ranges::min_element(
        stalls_, {}, [&](const Stall& stall) { return distance(stall.began, at - period); });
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
  if (std::pow(unevenness, intervals.size() - 1) > coincidence) return false;
  rhythms_.push_back({next, period});
  return true;
}

void PeriodicStalls::skip_missed(Instant now) {
  for (Rhythm& rhythm : rhythms_) {
    if (rhythm.next.closes() > now) continue;
    rhythm.next.due += rhythm.period;
    ++rhythm.misses;
  }
  std::erase_if(rhythms_, [](const Rhythm& rhythm) { return rhythm.misses > misses_allowed; });
}

// A rhythm whose turn went by unseen is found again by its next stalls.
void PeriodicStalls::remember(Instant now, const LearnedState& memory) {
  stalls_ = memory.stalls;
  rhythms_ = memory.rhythms;
  stalls_.resize(std::min(stalls_.size(), remembered_stalls));
  rhythms_.resize(std::min(rhythms_.size(), most_rhythms));
  std::erase_if(rhythms_, [&](const Rhythm& rhythm) { return rhythm.next.closes() <= now; });
}

const PeriodicStalls::Rhythm* PeriodicStalls::next() const {
  const auto first =
      std::ranges::min_element(rhythms_, {}, [](const Rhythm& r) { return r.next.opens(); });
  return first == rhythms_.end() ? nullptr : &*first;
}

}  // namespace precog::models
