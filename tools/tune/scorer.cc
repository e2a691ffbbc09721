#include "tools/tune/scorer.h"

#include <algorithm>
#include <utility>

namespace precog::tune {
namespace {

// A server at its limit refuses and accepts by turns, and that is one incident.
constexpr Duration limit_respite = 1s;

using models::covers;
using models::is_listed;

}  // namespace

Scorer::Scorer(Instant start, Duration deadline, const Weights& weights, Score& score,
               Audience audience)
    : start_{start},
      deadline_{deadline},
      weights_{weights},
      score_{score},
      audience_{std::move(audience)},
      ground_truth_{deadline},
      last_{start} {}

void Scorer::observe(Instant now, const Sample& sample, const Verdict& verdict) {
  ground_truth_.observe(now, sample);
  note_risks(now, sample, verdict);
  // The answer that shows a stall to have outlasted the deadline also lifts its cut.
  if (!calm_) follow_faults(now);
  judge(now, verdict);
}

void Scorer::judge(Instant now, const Verdict& verdict) {
  if (!headline_ || !same_headline(*headline_, verdict)) {
    headline_ = verdict;
    if (audience_.on_headline) audience_.on_headline(now, verdict);
    if (verdict.state == State::warn && !warned_since_) warned_since_ = now;
    if (verdict.state == State::ok || verdict.state == State::blind) warned_since_.reset();
  }
  if (!calm_ || verdict.state == State::cut || ground_truth_.any_fault()) {
    for (const Scope scope : all_scopes) follow_cut(now, scope, verdict);
    follow_faults(now);
    calm_ = std::ranges::none_of(tracks_, [](const Track& t) { return t.incident || t.cut; });
  }
  last_ = now;
  fraction_ = verdict.fraction;
}

void Scorer::end() {
  for (Track& each : tracks_) {
    each.unseen = true;
    if (each.incident) close_incident(each);
    if (each.cut) close_cut(last_, each);
  }
  score_.shard_days += weights_.days(start_, last_);
}

void Scorer::note_risks(Instant now, const Sample& sample, const Verdict& verdict) {
  const auto& probe = ground_truth_.probe();
  if (std::holds_alternative<models::ProbePending>(sample) && probe && probe->confirmed() &&
      probe->age() < deadline_) {
    // Any other cut states the risk of its own fault.
    if (verdict.state == State::cut && verdict.cause != "stall") return;
    const auto bin = static_cast<std::size_t>(verdict.risk * std::tuple_size_v<Calibration>);
    RiskBin& stated = stated_[std::min(bin, stated_.size() - 1)];
    ++stated.count;
    stated.risk_sum += verdict.risk;
  }
  const auto& ending = ground_truth_.ending();
  if (!ending || !ending->confirmed) return;
  track(Scope::reads).unseen |= track(Scope::reads).cut && !ending->outlasted;
  const double weight = ending->outlasted ? weights_.at(now) : 0;
  for (std::size_t i = 0; i < stated_.size(); ++i) {
    score_.calibration[i].count += weight * stated_[i].count;
    score_.calibration[i].risk_sum += weight * stated_[i].risk_sum;
    if (ending->outlasted == true) score_.calibration[i].outlasted += weight * stated_[i].count;
  }
  stated_ = {};
}

void Scorer::follow_faults(Instant now) {
  for (const Scope scope : all_scopes) follow_fault(now, scope);
}

void Scorer::follow_fault(Instant now, Scope scope) {
  Track& own = track(scope);
  const Fault* fault = ground_truth_.fault(scope);
  const bool was_failing = std::exchange(own.failing, fault != nullptr);
  if (fault == nullptr) {
    if (!own.incident) return;
    // A silence ends with its answer, and any other fault with the sample that shows it gone.
    if (was_failing && !own.incident->fault.is_silence) own.incident->ended = now;
    const Duration respite = scope == Scope::reads ? deadline_ : limit_respite;
    if (now - own.incident->ended >= respite) close_incident(own);
    return;
  }
  if (!own.incident) own.incident = Incident{.fault = *fault, .warned_at = warned_since_};
  own.incident->ended = now;
  if (!own.incident->cut_at) own.incident->cut_at = own.covered_since;
  for (const Scope cut : all_scopes) {
    if (track(cut).cut && covers({cut}, scope)) track(cut).cut->right = true;
  }
}

void Scorer::follow_cut(Instant now, Scope scope, const Verdict& verdict) {
  Track& own = track(scope);
  const Scopes scopes = verdict.state == State::cut ? verdict.scopes : Scopes{};
  own.covered_since =
      covers(scopes, scope) ? std::optional{own.covered_since.value_or(now)} : std::nullopt;
  if (own.cut) own.cut->seconds += fraction_ * to_seconds(now - last_);
  // A narrow cut that a wider one hides for a while is still the same cut.
  if (own.cut && !own.covered_since) close_cut(now, own);
  if (!own.cut && is_listed(scopes, scope)) own.cut = Cut{.cause = verdict.cause, .began = now};
}

void Scorer::close_incident(Track& track) {
  const Incident incident = *std::exchange(track.incident, std::nullopt);
  score_.add(incident, deadline_, weights_.at(incident.fault.began));
  if (audience_.on_incident) audience_.on_incident(incident);
}

void Scorer::close_cut(Instant now, Track& track) {
  Cut cut = *std::exchange(track.cut, std::nullopt);
  cut.ended = now;
  if (std::exchange(track.unseen, false) && !cut.right) return;
  score_.add(cut, weights_.at(cut.began));
  if (audience_.on_cut) audience_.on_cut(cut);
}

}  // namespace precog::tune
