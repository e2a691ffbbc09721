#include "agent/http/cut_log.h"

#include <algorithm>

#include "proto/causes.h"
#include "proto/display_state.h"

namespace precog::agent {
namespace {

using Outcome = CutLog::Outcome;

// The slow log names the cause of a stall within this long of its end.
constexpr Duration explained_within = 5s;

Scope widest(Scopes scopes) {
  const auto* scope = std::ranges::find_if(all_scopes, [&](Scope s) { return scopes.has(s); });
  return scope == all_scopes.end() ? Scope::reads : *scope;
}

// Clients that obey a cut stop memory or connections from filling, and end an overload. They do not
// stop a fork or a running script.
bool may_prevent_its_fault(const Verdict& verdict) {
  return !verdict.shadow && (!verdict.scopes.has(Scope::reads) || verdict.cause == "overload" ||
                             verdict.cause == "reconnect_storm");
}

void mark_unjudgeable(CutLog::Cut& cut) {
  if (cut.outcome_without_fault == Outcome::needless) cut.outcome_without_fault = Outcome::unseen;
}

}  // namespace

void CutLog::observe(Instant now, const models::Sample& sample, Duration deadline) {
  using namespace models;
  if (ground_truth_ && ground_truth_->readings().deadline != deadline) forget_samples();
  if (!ground_truth_) {
    // The connection's status is sampled only when it changes, which may have been before this log
    // was made. An answered probe then shows that the server is serving.
    const auto* tick = std::get_if<Tick>(&sample);
    const bool answers = tick != nullptr && tick->answered && current_ == nullptr;
    if (!answers && !std::holds_alternative<ConnectionStatus>(sample)) return;
    ground_truth_ = std::make_unique<GroundTruth>(deadline);
    if (answers) ground_truth_->observe(now, ConnectionStatus{ConnectionStatus::Kind::serving});
  }
  ground_truth_->observe(now, sample);
  if (current_ == nullptr) return;
  look_for_faults();
  const auto& ending = ground_truth_->probe_outcome();
  if (ending && ending->confirmed && !ending->outlasted && current_->scope == Scope::reads) {
    mark_unjudgeable(*current_);
  }
}

void CutLog::observe(Instant now, const Verdict& verdict) {
  if (current_ != nullptr) totals_of(*current_).seconds += to_seconds(now - last_verdict_at_);
  last_verdict_at_ = now;
  update_open_cuts(now, verdict);
  if (verdict.state == State::cut) {
    if (current_ == nullptr) open(now, verdict);
    if (verdict.cause != current_->cause) current_->follow_up = "then " + summary(verdict);
    if (may_prevent_its_fault(verdict)) current_->outcome_without_fault = Outcome::prevented;
    if (!ground_truth_) current_->outcome_without_fault = Outcome::unseen;
    // The server's own replies cannot show it, since a deposed primary accepts writes.
    if (verdict.cause == deposed_cause) current_->outcome_without_fault = Outcome::unseen;
    look_for_faults();
  } else if (verdict.state == State::ok && !verdict.cause.empty() && !cuts_.empty()) {
    Cut& last = cuts_.front();
    if (now - *last.ended <= explained_within) last.follow_up = verdict.evidence;
  }
}

void CutLog::update_open_cuts(Instant now, const Verdict& verdict) {
  current_ = nullptr;
  const bool is_cut = verdict.state == State::cut;
  for (Cut& cut : cuts_) {
    if (cut.ended) continue;
    if (verdict.state == State::blind || verdict.shadow != cut.shadow) mark_unjudgeable(cut);
    const bool same_kind =
        verdict.shadow == cut.shadow && is_drain(verdict) == (cut.outcome == Outcome::ordered);
    // A narrow cut that a wider one hides for a while is still the same cut.
    if (is_cut && same_kind && cut.scope == widest(verdict.scopes)) {
      current_ = &cut;
    } else if (!is_cut || !same_kind || !models::covers(verdict.scopes, cut.scope)) {
      if (is_drain(verdict)) mark_unjudgeable(cut);
      close(now, cut);
    }
  }
}

void CutLog::forget_samples() {
  ground_truth_.reset();
  for (Cut& cut : cuts_) mark_unjudgeable(cut);
}

void CutLog::open(Instant now, const Verdict& verdict) {
  if (cuts_.size() == most_cuts) {
    cuts_.erase(std::ranges::find_last_if(cuts_, [](const Cut& cut) {
                  return cut.ended.has_value();
                }).begin());
  }
  cuts_.push_front({.began = now,
                    .scope = widest(verdict.scopes),
                    .shadow = verdict.shadow,
                    .forecast = verdict.forecast,
                    .headline = headline(verdict),
                    .cause = verdict.cause,
                    .evidence = verdict.evidence,
                    .outcome = is_drain(verdict) ? Outcome::ordered : Outcome::open});
  current_ = &cuts_.front();
  ++totals_of(*current_).cuts;
}

void CutLog::close(Instant now, Cut& cut) {
  cut.ended = now;
  if (cut.outcome == Outcome::open) cut.outcome = cut.outcome_without_fault;
  if (cut.outcome == Outcome::needless) ++totals_of(cut).needless;
}

void CutLog::look_for_faults() {
  if (!ground_truth_ || !ground_truth_->any_fault()) return;
  for (Cut& cut : cuts_) {
    const auto is_met = [&](Scope scope) {
      return ground_truth_->fault(scope) != nullptr && models::covers({cut.scope}, scope);
    };
    if (cut.outcome != Outcome::open || std::ranges::none_of(all_scopes, is_met)) continue;
    cut.outcome = Outcome::right;
    ++totals_of(cut).right;
  }
}

CutLog::Totals& CutLog::totals_of(const Cut& cut) {
  Kind kind{cut.cause, cut.shadow};
  if (totals_.size() >= most_causes && !totals_.contains(kind)) kind.cause = "other";
  return totals_[kind];
}

}  // namespace precog::agent
