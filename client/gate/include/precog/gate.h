#pragma once

#include <precog/gate_types.h>
#include <precog/verdict.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

namespace client {
class Server;
}

// Decides for one Redis server whether a call should be sent. Ask before each attempt and report
// after it. All members are thread-safe. While the shard is healthy, admit(), check() and a report
// of an answer read one flag: no lock, allocation or system call.
class ShardGate {
 public:
  ShardGate(const ShardGate&) = delete;
  ShardGate& operator=(const ShardGate&) = delete;
  ~ShardGate();

  // May hold a call that is patient or has no fallback, until a cut lifts or `deadline` is near.
  // The action is never `hold`.
  Permit admit(const Intent& intent, Deadline deadline) {
    return admits_all_.load(std::memory_order_relaxed) ? Permit{.scope = intent.scope}
                                                       : decide_or_wait(intent, deadline);
  }

  // As admit(), but it never blocks, for event loops. Each call needs a Hold of its own. After the
  // action `hold`, ask again at its ask_again_at(), and whenever GateOptions::on_cut is called.
  Permit check(const Intent& intent, Deadline deadline, Hold& hold) {
    return admits_all_.load(std::memory_order_relaxed) && !hold.active()
               ? Permit{.scope = intent.scope}
               : decide(intent, deadline, hold);
  }

  void report(const Permit& permit, Attempt attempt) {
    const bool routine = attempt == Attempt::answered && permit.action == Permit::Action::send;
    if (!routine || !ignores_answers_.load(std::memory_order_relaxed)) record(permit, attempt);
  }

  // How long to wait before the next attempt, after `failures` have failed, the last in this way.
  // Nothing if the call may have run and is not repeatable, if time is short, or if the shard's
  // retry budget is spent.
  std::optional<std::chrono::microseconds> retry_after(const Intent& intent, Attempt last,
                                                       int failures, Deadline deadline);

  // Polls as readable while all reads are cut. Wait on it beside your socket to release a read the
  // moment that a cut arrives; a trial should not. Never read or close it. It is -1, which
  // poll() ignores, while the process is out of descriptors.
  int cut_descriptor() const;

  // While false, no call is held, as when another server has taken this one's place.
  void allow_holding(bool allow);
  // Says whether your own Sentinels or Cluster now name this server as the primary. Only while
  // they do can a trial overrule a cut whose cause is "deposed". The start of such a cut clears
  // the confirmation, so ask them again then.
  void confirm_primary(bool confirmed);

  // What the agent says of this server as a replica, with the verdict's age added to the staleness.
  // Nothing while no agent watches it, or once a verdict that it is fit has not been renewed.
  std::optional<Replica> replica() const;
  // Whether it lately came back without its data, so that "no such key" proves nothing.
  bool data_lost() const;

  const std::string& name() const;

 private:
  friend class Gate;
  friend class client::Server;
  class Impl;

  ShardGate(std::string name, const GateOptions& options);
  Permit decide(const Intent& intent, Deadline deadline, Hold& hold);
  Permit decide_or_wait(const Intent& intent, Deadline deadline);
  void record(Permit permit, Attempt attempt);

  std::atomic<bool> admits_all_{true};
  std::atomic<bool> ignores_answers_{true};  // Reporting one would change nothing.
  std::unique_ptr<Impl> impl_;
};

// The gates of a set of servers, and the subscription that feeds them. It needs no agent to start
// or to run. All members are thread-safe.
class Gate {
 public:
  // `shards` are Redis addresses or URLs. Throws std::invalid_argument for a bad address or option.
  explicit Gate(const std::vector<std::string>& shards, GateOptions options = {});
  ~Gate();

  // Look it up once and keep it: it lives as long as this, unless set_shards() drops it. Throws
  // std::invalid_argument for an address that is not among the shards.
  ShardGate& shard(std::string_view address);

  // Replaces the set, and returns a gate for each address, in order. A shard that stays keeps its
  // gate. One that is dropped hears no more verdicts. None may be used after this Gate has ended.
  std::vector<std::shared_ptr<ShardGate>> set_shards(const std::vector<std::string>& shards);

  // The last verdict applied to a shard; nothing if there is none, or no such shard.
  std::optional<Verdict> verdict(std::string_view address) const;

  // Takes a verdict from elsewhere, such as one Subscription that many gates share. A cut lapses
  // after its `lease`. Verdicts about other shards are ignored.
  void apply(const Verdict& verdict);

  // While set, only the breakers turn calls away.
  void ignore_agent(bool ignore);

  // Whether there are shards and the agent has spoken of each, or does within `timeout`.
  bool wait_for_agent(std::chrono::milliseconds timeout) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog
