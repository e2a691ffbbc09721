#pragma once

#include <precog/reply.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/drill/timing.h"

namespace precog::drill {

enum class CallKind : std::uint8_t {
  read,            // GET. The fallback can answer it.
  write,           // SET. Only the shard can answer it.
  new_connection,  // A read on a connection opened for it, as from a short-lived process.
  script,          // A read that takes the shard `script_time`, and is slow at the fallback too.
  sheddable,  // A script that only the shard can answer, and that its caller allows to be shed.
};
inline constexpr std::size_t call_kind_count = 5;

inline constexpr int key_count = 1000;
inline constexpr Duration script_time = 2ms;

constexpr bool has_fallback(CallKind kind) {
  return kind != CallKind::write && kind != CallKind::sheddable;
}
constexpr bool runs_script(CallKind kind) {
  return kind == CallKind::script || kind == CallKind::sheddable;
}

struct Call {
  Duration due{};  // From the start of the trial.
  CallKind kind = CallKind::read;
  int key = 0;
};

// The key is always the last word.
std::vector<std::string> command_for(const Call& call);
// A healthy shard's reply to that command.
std::string expected_reply(const Call& call);
bool is_expected_reply(const Reply& reply, const Call& call);

enum class Responder : std::uint8_t { none, shard, fallback };

// What happened to a call, as its caller saw it.
struct CallOutcome {
  Responder answered_by = Responder::none;  // Who gave the correct reply.
  Instant finished;
  std::optional<Instant> diverted;  // When it was first sent to the fallback, or refused unsent.
  bool timed_out = false;           // It waited out a timeout, or the deadline.
  bool got_error = false;           // The shard answered it with an error, or hung up.
};

// A call and its outcome, with times counted from the start of the trial.
struct CallRecord {
  Call call;
  Responder answered_by = Responder::none;
  Duration latency{};  // From when it was due.
  std::optional<Duration> diverted;
  bool timed_out = false;
  bool got_error = false;

  bool bad() const { return answered_by == Responder::none || latency > deadline; }
};

}  // namespace precog::drill
