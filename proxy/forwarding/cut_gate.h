#pragma once

#include <string>

#include "routing/shard_policy.h"

namespace precog::proxy {

// The agent's verdicts on one server, as a patient listener takes them. It obeys only a whole cut
// of reads or writes: a full server refuses in its own words, and shedding would invent failures.
class CutGate {
 public:
  enum class Decision : std::uint8_t {
    send,
    hold,
    refuse,
    probe,          // Send a probe, report it to record_trial(), and ask again.
    send_as_trial,  // Probes prove nothing here, so report the call itself.
  };

  explicit CutGate(Duration hold);
  void set_hold(Duration hold) { hold_ = hold; }

  void follow(Verdict verdict, Instant now);
  // Lets a cut lapse although no call asks about it.
  void advance(Instant now);

  // For a call that began to wait at `since`.
  Decision admit(Scope scope, Hold& hold, Instant since, Instant now);
  void record_trial(Scope scope, Attempt attempt, Instant now);
  void record_probe(Scope scope, Attempt attempt, Instant now);

  // While this is true, admit() need not be asked.
  bool is_open() const { return is_open_; }
  bool holds(Scope scope) const { return policy_.holds(scope); }
  // Safe to put in a reply.
  const std::string& cause() const { return cause_; }

 private:
  routing::ShardPolicy policy_;
  Duration hold_;
  bool is_open_ = true;
  bool probes_prove_nothing_ = false;
  std::string cause_;
};

}  // namespace precog::proxy
