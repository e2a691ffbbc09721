#include "agent/http/cut_log.h"

#include <algorithm>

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

// Clients that obey stop a fill or an overload. They do not stop a fork, or a script that is
// running.
bool may_prevent_its_fault(const Verdict& verdict) {
  return !verdict.shadow && (!verdict.scopes.has(Scope::reads) || verdict.cause == "overload" ||
                             verdict.cause == "reconnect_storm");
}

void doubt(CutLog::Cut& cut) {
  if (cut.without_fault == Outcome::needless) cut.without_fault = Outcome::unseen;
}

}  // namespace

void CutLog::observe(Instant now, const models::Sample& sample, Duration deadline) {
  using namespace models;
  if (ground_truth_ && ground_truth_->readings().deadline != deadline) lose_sight();
  if (!ground_truth_) {
    // A contact is sampled only when it changes, which may have been before this log was made.
    const auto* tick = std::get_if<Tick>(&sample);
    const bool answers = tick != nullptr && tick->answered && leading_ == nullptr;
    if (!answers && !std::holds_alternative<ConnectionStatus>(sample)) return;
    ground_truth_ = std::make_unique<GroundTruth>(deadline);
    if (answers) ground_truth_->observe(now, ConnectionStatus{ConnectionStatus::Kind::serving});
  }
  ground_truth_->observe(now, sample);
  if (leading_ == nullptr) return;
  look_for_faults();
  const auto& ending = ground_truth_->ending();
  if (ending && ending->confirmed && !ending->outlasted && leading_->scope == Scope::reads) {
    doubt(*leading_);
  }
}

void CutLog::judge(Instant now, const Verdict& verdict) {
  if (leading_ != nullptr) totals_of(*leading_).seconds += to_seconds(now - judged_at_);
  judged_at_ = now;
  follow_standing_cuts(now, verdict);
  if (verdict.state == State::cut) {
    if (leading_ == nullptr) open(now, verdict);
    if (verdict.cause != leading_->cause) leading_->sequel = "then " + summary(verdict);
    if (may_prevent_its_fault(verdict)) leading_->without_fault = Outcome::prevented;
    if (!ground_truth_) leading_->without_fault = Outcome::unseen;
    look_for_faults();
  } else if (verdict.state == State::ok && !verdict.cause.empty() && !cuts_.empty()) {
    Cut& last = cuts_.front();
    if (now - *last.ended <= explained_within) last.sequel = verdict.evidence;
  }
}

void CutLog::follow_standing_cuts(Instant now, const Verdict& verdict) {
  leading_ = nullptr;
  const bool is_cut = verdict.state == State::cut;
  for (Cut& cut : cuts_) {
    if (cut.ended) continue;
    if (verdict.state == State::blind || verdict.shadow != cut.shadow) doubt(cut);
    const bool same_sort =
        verdict.shadow == cut.shadow && is_drain(verdict) == (cut.outcome == Outcome::ordered);
    // A narrow cut that a wider one hides for a while is still the same cut.
    if (is_cut && same_sort && cut.scope == widest(verdict.scopes)) {
      leading_ = &cut;
    } else if (!is_cut || !same_sort || !models::covers(verdict.scopes, cut.scope)) {
      if (is_drain(verdict)) doubt(cut);
      close(now, cut);
    }
  }
}

void CutLog::lose_sight() {
  ground_truth_.reset();
  for (Cut& cut : cuts_) doubt(cut);
}

void CutLog::open(Instant now, const Verdict& verdict) {
  if (cuts_.size() == most_cuts) {
    const auto oldest = std::find_if(cuts_.rbegin(), cuts_.rend(),
                                     [](const Cut& cut) { return cut.ended.has_value(); });
    cuts_.erase(std::next(oldest).base());
  }
  cuts_.push_front({.began = now,
                    .scope = widest(verdict.scopes),
                    .shadow = verdict.shadow,
                    .forecast = verdict.forecast,
                    .headline = headline(verdict),
                    .cause = verdict.cause,
                    .evidence = verdict.evidence,
                    .outcome = is_drain(verdict) ? Outcome::ordered : Outcome::open});
  leading_ = &cuts_.front();
  ++totals_of(*leading_).cuts;
}

void CutLog::close(Instant now, Cut& cut) {
  cut.ended = now;
  if (cut.outcome == Outcome::open) cut.outcome = cut.without_fault;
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
