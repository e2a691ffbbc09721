#include <algorithm>

#include "common/clock.h"
#include "tools/drill/strategy.h"

namespace precog::drill {

using Status = CallerConnection::Status;

CallContext::CallContext(const Call& call, Instant due, Links& links)
    : call_{call},
      expiry_{due + deadline},
      shard_{links.to_shard(call.kind)},
      fallback_{links.fallback} {}

Status CallContext::ask_shard(Duration timeout, int interrupt) {
  const Instant sent = clock_now();
  const Instant until = std::min(sent + timeout, expiry_);
  shard_.ask(call_, until, interrupt);
  if (shard_.replier() == Source::fallback) {
    divert(sent);
  } else if (shard_.status() == Status::rejected || shard_.status() == Status::broken) {
    note_error();
  }
  return note(shard_, until);
}

Status CallContext::ask_fallback() {
  if (clock_now() >= expiry_) return Status::broken;
  divert(clock_now());
  fallback_.ask(call_, expiry_);
  return note(fallback_, expiry_);
}

void CallContext::hedge_after(Duration delay) {
  ask_shard(delay);
  outcome_.timed_out = false;  // The shard has not been given up on.
  if (answered() || clock_now() >= expiry_) return;
  divert(clock_now());
  fallback_.send(call_);
  const auto waiting = [](const CallerConnection& link) {
    return link.status() == Status::waiting;
  };
  while (!answered() && (waiting(shard_) || waiting(fallback_)) && clock_now() < expiry_) {
    CallerConnection::wait_for_any({&shard_, &fallback_}, expiry_);
    note(fallback_, expiry_);
    note(shard_, expiry_);
  }
}

void CallContext::leave_backup() {
  if (outcome_.source != Source::shard) shard_.close();
}

void CallContext::note_reply(const Reply& reply) {
  if (is_right(reply, call_)) {
    outcome_.source = Source::shard;
  } else {
    note_error();
  }
}

Outcome CallContext::finish() {
  outcome_.finished = clock_now();
  if (!answered() && outcome_.finished >= expiry_) note_timeout();
  if (call_.kind == Kind::visit) shard_.close();
  return outcome_;
}

Status CallContext::note(const CallerConnection& link, Instant until) {
  if (link.status() == Status::answered) outcome_.source = link.replier();
  if (link.status() == Status::waiting && clock_now() >= until) note_timeout();
  return link.status();
}

}  // namespace precog::drill
