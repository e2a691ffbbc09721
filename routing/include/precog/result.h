#pragma once

#include <precog/gate_types.h>
#include <precog/reply.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace precog {

struct Result {
  enum class Status : std::uint8_t {
    ok,
    no_such_key,  // The reply is nil.
    error,        // Redis answered with an error, which is in `reply`.
    not_sent,     // It has not run and never will.
    unknown,      // It was sent and not answered: it may have run, or may yet.
  };
  enum class Source : std::uint8_t { none, primary, replica, second_store, origin };

  Status status = Status::not_sent;
  Source source = Source::none;
  Reason reason = Reason::none;  // Why the primary did not serve it, even if something else did.
  // It may lack writes: it came from a replica, from a primary that lost data or is behind, or from
  // a second store that has no record of the key.
  bool stale = false;
  std::optional<std::chrono::milliseconds> staleness;  // By how much at most, when that is known.
  Reply reply;
  std::string detail;  // For people, when a connection, the origin or the second store failed.

  bool answered() const { return status == Status::ok || status == Status::no_such_key; }
};

std::string_view name(Result::Status status);
std::string_view name(Result::Source source);

}  // namespace precog
