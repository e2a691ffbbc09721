#include "tools/tune/scorer.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace precog::tune {
namespace {

// A server at its limit alternates between refusing and accepting, so faults less than this far
// apart are one incident.
constexpr Duration limit_incident_gap = 1s;

using models::covers;
using models::is_listed;

}  // namespace

Scorer::Scorer(Instant start, Duration deadline, const TimeWeights& weights, Score& score,
               ScorerCallbacks callbacks)
    : start_{start},
      deadline_{deadline},
      weights_{weights},
      score_{score},
      callbacks_{std::move(callbacks)},
      ground_truth_{deadline},
      last_{start} {}

void Scorer::observe(Instant now, const Sample& sample, const Verdict& verdict) {
  ground_truth_.observe(now, sample);
  note_risks(now, sample, verdict);
  // Update the faults before the cuts, because the reply that shows a stall to have outlasted the
  // deadline also lifts its cut.
  if (!idle_) update_incidents(now);
  observe_verdict(now, verdict);
}

void Scorer::observe_verdict(Instant now, const Verdict& verdict) {
  if (!headline_ || !same_headline(*headline_, verdict)) {
    headline_ = verdict;
    if (callbacks_.on_headline) callbacks_.on_headline(now, verdict);
    if (verdict.state == State::warn && !warned_since_) warned_since_ = now;
    if (verdict.state == State::ok || verdict.state == State::blind) warned_since_.reset();
  }
  if (!idle_ || verdict.state == State::cut || ground_truth_.any_fault()) {
    for (const Scope scope : all_scopes) update_cut(now, scope, verdict);
    update_incidents(now);
    idle_ = std::ranges::none_of(scopes_, [](const ScopeState& t) { return t.incident || t.cut; });
  }
  last_ = now;
  fraction_ = verdict.fraction;
}

void Scorer::end() {
  for (ScopeState& each : scopes_) {
    each.outcome_unknown = true;
    if (each.incident) close_incident(each);
    if (each.cut) close_cut(last_, each);
  }
  score_.shard_days += weights_.days(start_, last_);
}

void Scorer::note_risks(Instant now, const Sample& sample, const Verdict& verdict) {
  const auto& probe = ground_truth_.probe();
  if (std::holds_alternative<models::ProbePending>(sample) && probe && probe->confirmed() &&
      probe->age() < deadline_) {
    // The risk in any other cut refers to that cut's fault, and not to this probe.
    if (verdict.state == State::cut && verdict.cause != "stall") return;
    const auto bin = static_cast<std::size_t>(verdict.risk * std::tuple_size_v<Calibration>);
    RiskBin& stated = stated_[std::min(bin, stated_.size() - 1)];
    ++stated.count;
    stated.risk_sum += verdict.risk;
  }
  const auto& outcome = ground_truth_.probe_outcome();
  if (!outcome || !outcome->confirmed) return;
  state_of(Scope::reads).outcome_unknown |= state_of(Scope::reads).cut && !outcome->outlasted;
  const double weight = outcome->outlasted ? weights_.at(now) : 0;
  for (auto&& [bin, stated] : std::views::zip(score_.calibration, stated_)) {
    bin.count += weight * stated.count;
    bin.risk_sum += weight * stated.risk_sum;
    if (outcome->outlasted == true) bin.outlasted += weight * stated.count;
  }
  stated_ = {};
}

void Scorer::update_incidents(Instant now) {
  for (const Scope scope : all_scopes) update_incident(now, scope);
}

void Scorer::update_incident(Instant now, Scope scope) {
  ScopeState& state = state_of(scope);
  const Fault* fault = ground_truth_.fault(scope);
  const bool was_failing = std::exchange(state.failing, fault != nullptr);
  if (fault == nullptr) {
    if (!state.incident) return;
    // A timeout ends with its reply, and any other fault with the first sample that shows it gone.
    if (was_failing && !state.incident->fault.is_timeout) state.incident->ended = now;
    const Duration gap = scope == Scope::reads ? deadline_ : limit_incident_gap;
    if (now - state.incident->ended >= gap) close_incident(state);
    return;
  }
  if (!state.incident) state.incident = Incident{.fault = *fault, .warned_at = warned_since_};
  state.incident->ended = now;
  if (!state.incident->cut_at) state.incident->cut_at = state.covered_since;
  for (const Scope cut : all_scopes) {
    if (state_of(cut).cut && covers({cut}, scope)) state_of(cut).cut->right = true;
  }
}

void Scorer::update_cut(Instant now, Scope scope, const Verdict& verdict) {
  ScopeState& state = state_of(scope);
  const Scopes scopes = verdict.state == State::cut ? verdict.scopes : Scopes{};
  state.covered_since =
      covers(scopes, scope) ? std::optional{state.covered_since.value_or(now)} : std::nullopt;
  if (state.cut) state.cut->seconds += fraction_ * to_seconds(now - last_);
  // A narrow cut that a wider one hides for a while is still the same cut.
  if (state.cut && !state.covered_since) close_cut(now, state);
  if (!state.cut && is_listed(scopes, scope)) {
    state.cut = ScoredCut{.cause = verdict.cause, .began = now};
  }
}

void Scorer::close_incident(ScopeState& state) {
  const Incident incident = *std::exchange(state.incident, std::nullopt);
  score_.add(incident, deadline_, weights_.at(incident.fault.began));
  if (callbacks_.on_incident) callbacks_.on_incident(incident);
}

void Scorer::close_cut(Instant now, ScopeState& state) {
  ScoredCut cut = *std::exchange(state.cut, std::nullopt);
  cut.ended = now;
  if (std::exchange(state.outcome_unknown, false) && !cut.right) return;
  score_.add(cut, weights_.at(cut.began));
  if (callbacks_.on_cut) callbacks_.on_cut(cut);
}

}  // namespace precog::tune
