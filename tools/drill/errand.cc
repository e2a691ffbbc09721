#include <algorithm>

#include "tools/drill/arm.h"

namespace precog::drill {

using Status = Link::Status;

Errand::Errand(const Call& call, Instant due, Links& links)
    : call_{call},
      expiry_{due + deadline},
      shard_{links.to_shard(call.kind)},
      fallback_{links.fallback} {}

Status Errand::ask_shard(Duration timeout, int interrupt) {
  const Instant sent = Clock::now();
  const Instant until = std::min(sent + timeout, expiry_);
  shard_.ask(call_, until, interrupt);
  if (shard_.replier() == Source::fallback) {
    divert(sent);
  } else if (shard_.status() == Status::rejected || shard_.status() == Status::broken) {
    note_error();
  }
  return note(shard_, until);
}

Status Errand::ask_fallback() {
  if (Clock::now() >= expiry_) return Status::broken;
  divert(Clock::now());
  fallback_.ask(call_, expiry_);
  return note(fallback_, expiry_);
}

void Errand::hedge_after(Duration delay) {
  ask_shard(delay);
  outcome_.timed_out = false;  // The shard has not been given up on.
  if (answered() || Clock::now() >= expiry_) return;
  divert(Clock::now());
  fallback_.send(call_);
  const auto waiting = [](const Link& link) { return link.status() == Status::waiting; };
  while (!answered() && (waiting(shard_) || waiting(fallback_)) && Clock::now() < expiry_) {
    Link::wait_for_any({&shard_, &fallback_}, expiry_);
    note(fallback_, expiry_);
    note(shard_, expiry_);
  }
}

void Errand::leave_backup() {
  if (outcome_.source != Source::shard) shard_.close();
}

void Errand::note_reply(const Reply& reply) {
  if (is_right(reply, call_)) {
    outcome_.source = Source::shard;
  } else {
    note_error();
  }
}

Outcome Errand::finish() {
  outcome_.finished = Clock::now();
  if (!answered() && outcome_.finished >= expiry_) note_timeout();
  if (call_.kind == Kind::visit) shard_.close();
  return outcome_;
}

Status Errand::note(const Link& link, Instant until) {
  if (link.status() == Status::answered) outcome_.source = link.replier();
  if (link.status() == Status::waiting && Clock::now() >= until) note_timeout();
  return link.status();
}

}  // namespace precog::drill
