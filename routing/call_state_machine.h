#pragma once

#include <precog/result.h>

#include <optional>

#include "common/random.h"
#include "routing/outcome.h"
#include "routing/route.h"
#include "routing/time_budget.h"

namespace precog::routing {

// What a caller asks for. See CallOptions and StoreOptions for the members of the same names.
struct CallParameters {
  Intent intent;
  TimeBudget budget;
  std::optional<Duration> attempt_timeout;
  bool allow_stale = false;
  std::optional<std::chrono::milliseconds> max_staleness;
  bool has_external_fallback = false;  // Something other than Redis can answer this read.
};

// What the driver must do next, and which member of the state machine takes the answer.
struct Step {
  enum class Kind : std::uint8_t {
    send,       // Send the call to `node`, and report to its gate. Then on_outcome().
    probe,      // Send it probe_command() instead, and report to its gate. Then on_probe().
    hold,       // Wait until `until`, or until `node` stops holding calls. Then on_wake().
    sleep,      // Wait until `until`. Then on_wake().
    look_up,    // Find the route that the topology now gives the call's key. Then on_route().
    fall_back,  // Ask the external fallback. Then on_outcome(), with `served` or an empty Outcome.
    done,       // fill_in() gives the result.
  };

  Kind kind = Kind::done;
  Node* node = nullptr;
  Instant until;

  // The rest is for `send` and `probe`.
  Permit permit;
  Intent intent;
  TimeBudget budget;
  bool in_cluster = false;
  bool to_primary = true;  // Otherwise an error reply is dropped, and the primary's is kept.
  bool readonly = false;   // The connection must be READONLY, since this is a Cluster's replica.
  bool asking = false;     // Each command must follow ASKING.
  // No agent speaks for this replica. Its answer counts only if its INFO passes is_fit_by_info().
  bool check_replica = false;
  // The server is taken for a primary, and would answer reads even if it had become a replica.
  bool check_role = false;
  // It has spent part of its time on a hold or a probe, so missing its deadline proves no fault.
  bool delayed_by_cut = false;

  // Whether it is sent despite a cut, to find out if the cut is still right.
  bool tests_cut() const { return permit.reason == Reason::cut; }
  // Whether to stop waiting for the reply when a cut of reads arrives.
  bool yields_to_cut() const {
    return intent.scope == Scope::reads && intent.has_fallback && !tests_cut();
  }
};

// Every decision about one call: holds, retries, redirects, replica reads and fallbacks. It has no
// clock, lock, socket or payload. A driver carries out each Step and tells it what happened.
//
// A call goes to its primary. A read that fails there goes to each peer or fit replica, then to the
// external fallback, then to the primary again. Any call starts over when it is redirected, or when
// its primary has been replaced and sending it again is safe.
//
// One machine may stand for a batch. If the commands meet different outcomes, copy it for each.
// Every Route and Node that it is given must outlive the call.
class CallStateMachine {
 public:
  CallStateMachine(const CallParameters& call, const Route& route, std::uint32_t seed, Instant now);

  // A driver that has already sent the call to the route's primary skips this.
  Step start(Instant now);
  Step on_outcome(const Outcome& outcome, Instant now);
  // Short for on_outcome(served), which needs no time.
  Step on_served(bool from_replica = false);
  // `attempt` is from attempt_of_probe(), or is `unanswered` if no reply came.
  Step on_probe(Attempt attempt, Instant now);
  Step on_wake(Instant now) { return ask_gate(now); }
  Step on_route(const Route& route, Instant now);

  // Sets all but `reply` and `detail`. `reply` must hold the answer, or else the primary's last
  // error. After an external fallback has answered, `result` must be that fallback's.
  void fill_in(Result& result) const { fill_in(result, call_.intent.scope); }
  // For one command of a batch, whose own scope may be narrower than the batch's.
  void fill_in(Result& result, Scope scope) const;

 private:
  enum class Stage : std::uint8_t { primary_first, alternate, fallback, primary_last };

  struct Alternate {
    Node* node = nullptr;
    bool is_replica = false;
    std::optional<Replica> verdict;
  };

  bool is_read() const { return call_.intent.scope == Scope::reads; }
  bool is_on_primary() const {
    return stage_ == Stage::primary_first || stage_ == Stage::primary_last;
  }
  std::vector<Alternate> usable_alternates(Instant now) const;

  void take_route(const Route& route, Instant now);
  void aim_at(Node* node, Stage stage, const TimeBudget& budget);
  Step ask_gate(Instant now);
  Step send_step(const Permit& permit, Instant now) const;
  void note_primary_outcome(const Outcome& outcome);
  Step after_primary_failed(const Outcome& outcome, Instant now);
  Step try_next_alternate(Instant now);
  Step return_to_primary(Instant now);
  Step leave_route() const;
  Step reroute(const Route& route, bool must_wait, Instant now);

  CallParameters call_;
  Random random_;

  const Route* route_;
  const Node* topology_primary_;  // Whom the topology last named. A redirect does not change it.
  int reroutes_ = 0;
  bool asking_ = false;

  // Where the call is being tried now.
  Stage stage_ = Stage::primary_last;
  Node* node_ = nullptr;
  Intent intent_;
  TimeBudget budget_;
  Hold hold_;
  bool probe_proves_nothing_ = false;  // So a trial must be the call itself.
  bool delayed_by_cut_ = false;
  Instant admitted_at_;
  int failures_ = 0;
  std::vector<Alternate> alternates_;  // Those left, last first. The last is the one being tried.

  // What is known of the call so far.
  Outcome primary_outcome_;           // Of the last attempt at a primary.
  bool may_have_run_before_ = false;  // In an earlier attempt than that.
  Result::Source source_ = Result::Source::none;
  bool data_lost_ = false;  // By the primary that served it.
  std::optional<std::chrono::milliseconds> staleness_;
};

}  // namespace precog::routing
