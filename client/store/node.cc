#include "client/store/node.h"

#include <algorithm>
#include <thread>

#include "common/clock.h"

namespace precog::client {
namespace {

constexpr double share_before_fallback = 0.6;

// A command that an earlier attempt may have run stays unknown.
void mark_failed(std::span<Result> results, const Exchange::Outcome& outcome) {
  for (Result& result : results.subspan(outcome.answers)) {
    const bool may_run = outcome.sent || result.status == Result::Status::unknown;
    result = {.status = may_run ? Result::Status::unknown : Result::Status::not_sent,
              .reason = outcome.reason,
              .detail = outcome.detail};
  }
}

}  // namespace

void Node::set_deposed(bool deposed) {
  if (deposed_.exchange(deposed) == deposed) return;
  gate_->allow_holding(!deposed);
  if (deposed) pool_.release_waiters();
}

routing::TimeBudget Node::share_of(const routing::TimeBudget& whole) const {
  const auto now = clock_now();
  const Duration share = scaled(whole.ends - now, share_before_fallback);
  return {whole.began,
          std::min(whole.ends, now + std::max(share, attempt_timeout_.value_or(share)))};
}

Result Node::run(Command command, const RequestOptions& terms) const {
  Result result;
  run({&command, 1}, terms, {&result, 1});
  return result;
}

std::unique_ptr<Exchange> Node::begin(std::span<const Command> commands,
                                      const RequestOptions& terms,
                                      std::span<Result> results) const {
  const Permit permit = gate_->check(terms.intent, terms.budget.ends);
  if (permit.action == Permit::Action::hold) return nullptr;
  auto exchange =
      std::make_unique<Exchange>(*gate_, pool_, terms, permit, attempt_timeout_, commands, results);
  exchange->send_ahead();
  return exchange;
}

bool Node::run(std::span<const Command> commands, const RequestOptions& terms,
               std::span<Result> results, Exchange* begun) const {
  const Instant deadline = terms.budget.ends;
  const auto attempt = [&] {
    if (begun != nullptr) return std::exchange(begun, nullptr)->finish();
    const Permit permit = gate_->admit(terms.intent, deadline);
    return Exchange{*gate_, pool_, terms, permit, attempt_timeout_, commands, results}.finish();
  };
  for (int failures = 0;;) {
    const Exchange::Outcome outcome = attempt();
    if (outcome.reason == Reason::none) return true;
    mark_failed(results, outcome);
    if (deposed_ && !terms.intent.has_fallback) return false;
    if (outcome.ask_again) continue;
    if (outcome.attempt == Attempt::withdrawn) return false;

    // Part of a batch cannot be repeated, and a script can write before it fails with any error.
    if (terms.intent.has_fallback || (outcome.answers > 0 && terms.intent.scope != Scope::reads)) {
      return false;
    }
    const auto wait = gate_->retry_after(terms.intent, outcome.attempt, ++failures, deadline);
    if (!wait) return false;
    std::this_thread::sleep_for(*wait);
  }
}

}  // namespace precog::client
