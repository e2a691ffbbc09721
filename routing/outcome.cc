#include "routing/outcome.h"

#include <algorithm>
#include <array>

#include "common/text.h"

namespace precog {
namespace routing {
namespace {

struct KnownError {
  std::string_view code;
  ReplyClass reply;
  Attempt attempt;
};

constexpr std::array known_errors{
    KnownError{"LOADING", ReplyClass::unavailable, Attempt::not_run},
    KnownError{"BUSY", ReplyClass::unavailable, Attempt::not_run},
    KnownError{"MISCONF", ReplyClass::unavailable, Attempt::not_run},
    KnownError{"READONLY", ReplyClass::unavailable, Attempt::not_run},
    KnownError{"NOREPLICAS", ReplyClass::unavailable, Attempt::not_run},
    KnownError{"MASTERDOWN", ReplyClass::unavailable, Attempt::not_run},
    // Another node is at fault, so tripping this one's breaker would only delay the recovery.
    KnownError{"CLUSTERDOWN", ReplyClass::unavailable, Attempt::refused},
    // A breaker would also stop the deletes and the consumers that free the memory.
    KnownError{"OOM", ReplyClass::unavailable, Attempt::refused},
    KnownError{"MOVED", ReplyClass::redirect, Attempt::answered},
    KnownError{"ASK", ReplyClass::redirect, Attempt::answered},
    KnownError{"TRYAGAIN", ReplyClass::try_again, Attempt::answered},
};

// How Redis and Valkey begin the errors with which they refuse a script before it has written.
constexpr std::array<std::string_view, 7> script_refusals{
    "LOADING Redis is loading the dataset",
    "LOADING Valkey is loading the dataset",
    "READONLY You can't write against a read only replica",
    "READONLY Can not run script with write flag on readonly replica",
    "CLUSTERDOWN The cluster is down",
    "CLUSTERDOWN Hash slot not served",
    "TRYAGAIN Multiple keys request during rehashing of slot",
};

}  // namespace

Outcome outcome_of_error(std::string_view error, bool from_script, bool in_cluster) {
  const std::string_view code = split_once(error, ' ').first;
  const auto known = std::ranges::find(known_errors, code, &KnownError::code);
  if (known == known_errors.end()) return served;
  // A redirect has no sentence. The driver checks its slot and its address instead.
  const bool proves_not_run =
      !from_script || known->reply == ReplyClass::redirect ||
      std::ranges::any_of(script_refusals, [&](auto start) { return error.starts_with(start); });
  if (known->reply != ReplyClass::unavailable && !(in_cluster && proves_not_run)) return served;
  return {.reply = known->reply,
          .reason = Reason::unavailable,
          .attempt = known->attempt,
          .may_have_run = !proves_not_run,
          .asking = code == "ASK"};
}

bool is_readonly_error(std::string_view error) { return error.starts_with("READONLY "); }

bool suggests_failover(Reason reason) {
  using enum Reason;
  return std::ranges::contains(std::array{cut, breaker, timeout, connection, unavailable}, reason);
}

}  // namespace routing

Attempt attempt_of_error(std::string_view error) {
  return routing::outcome_of_error(error, false, false).attempt;
}

}  // namespace precog
