#pragma once

#include <precog/gate_types.h>

#include <string_view>

// What came of sending a command. This is the one place that reads meaning into Redis's errors.
namespace precog::routing {

struct Route;

enum class ReplyClass : std::uint8_t {
  none,         // No reply came.
  served,       // A value, or an error that is the command's own, such as WRONGTYPE.
  unavailable,  // LOADING, BUSY, READONLY, OOM, CLUSTERDOWN and the like.
  redirect,     // MOVED or ASK, in a Cluster.
  try_again,    // TRYAGAIN, in a Cluster.
};

struct Outcome {
  ReplyClass reply = ReplyClass::none;
  Reason reason = Reason::none;          // Why it was not served.
  Attempt attempt = Attempt::withdrawn;  // What to report to the server's gate.
  bool may_have_run = false;
  // Nothing ran and nothing failed, but the gate should be asked again: a cut has come, say.
  bool permit_outdated = false;
  // For a redirect. The driver finds `target`, and leaves it null if it cannot.
  const Route* target = nullptr;
  bool asking = false;  // It was ASK, so the command must follow ASKING.
  // It was served, but the server that was taken for a primary turned out to be a replica.
  bool from_replica = false;
};

inline constexpr Outcome served{
    .reply = ReplyClass::served, .attempt = Attempt::answered, .may_have_run = true};

// `error` is the text of an error reply. A script can write and then return any error that it
// likes, so for a script only a sentence that Redis itself uses proves that nothing ran.
Outcome outcome_of_error(std::string_view error, bool from_script, bool in_cluster);

// Whether it is the error with which a replica refuses a write.
bool is_readonly_error(std::string_view error);

// Whether a failure for this reason is a sign that the primary may have changed.
bool suggests_failover(Reason reason);

}  // namespace precog::routing
