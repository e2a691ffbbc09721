#pragma once

#include <precog/tls_files.h>
#include <precog/verdict.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

namespace routing {
class ShardPolicy;
}

using Deadline = std::chrono::steady_clock::time_point;

// What the gate needs to know of a call.
struct Intent {
  Scope scope = Scope::reads;  // Ask with `connects` before opening a connection.
  bool has_fallback = false;
  bool sheddable = false;   // Better dropped than sent to a shard in trouble.
  bool repeatable = false;  // A write that may safely run twice. Reads always may.
  // Its deadline already leaves its fallback time, so it may wait out a cut that is about to end.
  bool patient = false;
};

// Why a shard did not serve a call. The gate gives the first five; the store gives all.
enum class Reason : std::uint8_t {
  none,
  cut,          // The agent cut it, before it was sent or while it waited.
  shed,         // It fell in the share that a partial cut turns away.
  ramp,         // Traffic is still returning after a long cut.
  breaker,      // This process's own calls have been failing.
  queue,        // It waited too much of its deadline for a connection.
  timeout,      // The server did not answer in time.
  connection,   // The connection failed, or could not be made.
  unavailable,  // The server refused it for now: LOADING, BUSY, MISCONF, OOM, READONLY and the
                // like.
  resyncing,    // Redis may lack the latest write of this mirrored key.
  second_store  // The second store or the origin failed, or its budget was spent.
};

std::string_view name(Reason reason);

struct Permit {
  enum class Action : std::uint8_t {
    send,
    trial,   // Send it, or a probe in its place, to find out whether the shard serves such calls.
    hold,    // Keep it unsent for now.
    divert,  // Do not send it: use the fallback, or fail.
  };

  Action action = Action::send;
  Reason reason = Reason::none;  // What stands, or for a trial would stand, in its way.
  Scope scope = Scope::reads;
  // Set during a partial cut, so that the report shows how much of its time the call needed.
  std::chrono::duration<float> time_left{};
  Deadline issued_at;

  explicit operator bool() const { return action == Action::send || action == Action::trial; }
};

// What the gate remembers of one call that it holds. The call counts against GateOptions::max_held
// until the gate gives it another action, or this is destroyed. Any thread may destroy it.
class Hold {
 public:
  // After the action `hold`: when to ask again, even if the cut has not changed.
  Deadline ask_again_at() const { return ask_again_at_; }
  // Whether the call is held, or would be but for the trial that it was given.
  bool active() const { return active_; }

 private:
  friend class routing::ShardPolicy;

  bool active_ = false;
  Deadline gives_up_at_;
  Deadline ask_again_at_;
  std::shared_ptr<const void> place_;
};

// How one attempt ended.
enum class Attempt : std::uint8_t {
  answered,    // The server dealt with it, even if by an error such as WRONGTYPE.
  not_run,     // The shard failed, and certainly did not run it.
  unanswered,  // The shard failed, and may have run it or may yet.
  withdrawn,   // The caller gave up for a reason that says nothing of the shard.
  refused,     // The shard is up, but said OOM or CLUSTERDOWN. It trips no breaker.
};

// For an error reply, by its text or its first word.
Attempt attempt_of_error(std::string_view error);

// A shard has one breaker for reads and one for writes. A window opens at a failure, and the
// breaker trips once it holds both `min_failures` and `failure_rate`.
struct BreakerOptions {
  bool enabled = true;
  std::chrono::milliseconds window{2000};
  int min_failures = 5;
  double failure_rate = 0.5;
  // The time between trials, with jitter. It doubles with each that fails.
  std::chrono::milliseconds first_pause{100};
  std::chrono::milliseconds longest_pause{1000};
};

struct RetryOptions {
  int max_retries = 2;  // For each call.
  // A wait is uniform between zero and a ceiling that doubles from the first to the longest.
  std::chrono::milliseconds first_backoff{10};
  std::chrono::milliseconds longest_backoff{200};
  // For each shard: this many retries may be spent at once, and each answer earns a part of one.
  double budget = 10;
  double earned_per_answer = 0.1;
};

struct BreakerEvent {
  std::string shard;
  Scope scope = Scope::reads;  // `reads` or `writes`.
  bool tripped = false;        // Otherwise it recovered.
};

struct GateOptions {
  // As in SubscriptionOptions. Empty means no subscription: see Gate::apply.
  std::vector<std::string> agents{"@default"};
  TlsFiles agent_tls;  // These two are as in SubscriptionOptions.
  bool insecure = false;

  BreakerOptions breaker;
  RetryOptions retry;

  // Calls are held only while a cut is younger than this or than their own time left, or is
  // expected to end within that time.
  std::chrono::milliseconds hold_for{2000};
  int max_held = 1024;  // For each shard.

  // After a cut of over a second, traffic returns over a quarter of the excess, up to this long.
  std::chrono::milliseconds ramp{500};

  // The share of the shards whose forecast cuts are honoured at once. At least one always is.
  double forecast_share = 0.34;

  // Listeners run on the thread that caused the change, and must not block, throw, or call
  // Gate::apply, Gate::ignore_agent or Gate::set_shards.
  std::function<void(const BreakerEvent&)> on_breaker;
  // `scopes` are those now wholly cut by a fault that is here, less any in which a trial has
  // overruled the cut. They are empty when that cut ends.
  std::function<void(const std::string& shard, Scopes scopes)> on_cut;
  // Each verdict about a shard, unless the agent is ignored. One that no agent knows is blind, with
  // the cause "unknown_shard".
  std::function<void(const std::string& shard, const Verdict&)> on_verdict;
};

}  // namespace precog
