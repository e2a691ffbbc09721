#include "proxy/forwarding/cut_gate.h"

#include <algorithm>
#include <array>
#include <limits>
#include <random>
#include <utility>

#include "common/printable.h"
#include "proto/causes.h"

namespace precog::proxy {
namespace {

constexpr std::size_t longest_cause = 64;
// For these the server refuses each write at once. Only it can tell which transactions and scripts
// write, so holding them would fail some that it would answer.
constexpr std::array<std::string_view, 4> refusal_causes{"cluster_down", "keys_fail", "save_failed",
                                                         "too_few_replicas"};

// Each client has only one call held at a time, and the time comes with each call's deadline.
GateOptions patient_options() {
  return {.agents = {},
          .breaker = {.enabled = false},
          .hold_for = {},
          .max_held = std::numeric_limits<int>::max()};
}

}  // namespace

CutGate::CutGate(Duration hold) : policy_{patient_options(), std::random_device{}()}, hold_{hold} {}

void CutGate::follow(Verdict verdict, Instant now) {
  // A whole cut of reads or of all writes is always the verdict's own, as the most urgent.
  // Of the others, only `deposed` matters: it says that an answered write proves nothing.
  std::erase_if(verdict.other_cuts, [](const OtherCut& cut) { return cut.cause != deposed_cause; });
  const bool cuts_reads = verdict.cuts(Scope::reads);
  const bool cuts_writes = verdict.cuts(Scope::writes) &&
                           (cuts_reads || !std::ranges::contains(refusal_causes, verdict.cause));
  is_open_ = !verdict.is_whole_cut() || !(cuts_reads || cuts_writes);
  verdict.scopes = {};
  if (cuts_reads) verdict.scopes |= {Scope::reads};
  if (cuts_writes) verdict.scopes |= {Scope::writes};
  policy_.follow(is_open_ ? Verdict{} : verdict, now);
  if (is_open_) probes_prove_nothing_ = false;
  cause_ = printable(verdict.cause, longest_cause);
}

void CutGate::advance(Instant now) {
  if (is_open_) return;
  Hold unused;
  policy_.admit({.scope = Scope::connects}, now, unused, now);
}

CutGate::Decision CutGate::admit(Scope scope, Hold& hold, Instant since, Instant now) {
  // The policy gives up a twentieth before a call's deadline.
  const Instant deadline = since + hold_ * 20 / 19;
  switch (policy_.admit({.scope = scope}, deadline, hold, now).action) {
    case Permit::Action::send: return Decision::send;
    case Permit::Action::hold: return Decision::hold;
    case Permit::Action::divert: return Decision::refuse;
    case Permit::Action::trial: break;
  }
  return probes_prove_nothing_ ? Decision::send_as_trial : Decision::probe;
}

void CutGate::record_trial(Scope scope, Attempt attempt, Instant now) {
  policy_.record({Permit::Action::trial, Reason::cut, scope}, attempt, now);
}

void CutGate::record_probe(Scope scope, Attempt attempt, Instant now) {
  probes_prove_nothing_ |= attempt == Attempt::withdrawn;
  record_trial(scope, attempt, now);
}

}  // namespace precog::proxy
