#pragma once

#include <precog/reply.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/drill/timing.h"

namespace precog::drill {

enum class Kind : std::uint8_t {
  read,    // GET. The fallback can answer it.
  write,   // SET. Only the shard can.
  visit,   // A read on a connection made for it, as from a short-lived process.
  script,  // A read that keeps the shard busy for `script_time`, and is dear at the fallback too.
  report,  // A script that only the shard can answer, and that its caller lets be shed.
};
inline constexpr std::size_t kind_count = 5;

inline constexpr int key_count = 1000;
inline constexpr Duration script_time = 2ms;

constexpr bool has_fallback(Kind kind) { return kind != Kind::write && kind != Kind::report; }
constexpr bool runs_script(Kind kind) { return kind == Kind::script || kind == Kind::report; }

struct Call {
  Duration due{};
  Kind kind = Kind::read;
  int key = 0;
};

// The key is always the last word.
std::vector<std::string> command_for(const Call& call);
// What the shard says to that command when all is well.
std::string right_answer(const Call& call);
bool is_right(const Reply& reply, const Call& call);

enum class Source : std::uint8_t { none, shard, fallback };

// What the caller went through.
struct Outcome {
  Source source = Source::none;  // Who gave the right answer.
  Instant finished;
  std::optional<Instant> diverted;  // When it was first sent to the fallback, or refused unsent.
  bool timed_out = false;           // It waited out a timeout, or the deadline.
  bool met_error = false;           // The shard answered it with an error, or hung up.
};

// A call and its outcome, on the trial's clock.
struct Record {
  Call call;
  Source source = Source::none;
  Duration latency{};  // From when it was due.
  std::optional<Duration> diverted;
  bool timed_out = false;
  bool met_error = false;

  bool bad() const { return source == Source::none || latency > deadline; }
};

}  // namespace precog::drill
