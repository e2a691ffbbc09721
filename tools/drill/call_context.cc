#include "tools/drill/call_context.h"

#include <algorithm>

#include "common/clock.h"

namespace precog::drill {

using Status = CallerConnection::Status;

CallContext::CallContext(const Call& call, Instant due, WorkerConnections& connections)
    : call_{call},
      expiry_{due + deadline},
      shard_{connections.to_shard(call.kind)},
      fallback_{connections.fallback} {}

Status CallContext::ask_shard(Duration timeout, int interrupt) {
  const Instant sent = clock_now();
  const Instant until = std::min(sent + timeout, expiry_);
  shard_.ask(call_, until, interrupt);
  if (shard_.responder() == Responder::fallback) {
    divert(sent);
  } else if (shard_.status() == Status::rejected || shard_.status() == Status::broken) {
    record_error();
  }
  return record_status(shard_, until);
}

Status CallContext::ask_fallback() {
  if (clock_now() >= expiry_) return Status::broken;
  divert(clock_now());
  fallback_.ask(call_, expiry_);
  return record_status(fallback_, expiry_);
}

void CallContext::hedge_after(Duration delay) {
  ask_shard(delay);
  outcome_.timed_out = false;  // The shard's reply is still awaited.
  if (answered() || clock_now() >= expiry_) return;
  divert(clock_now());
  fallback_.send(call_);
  const auto waiting = [](const CallerConnection& connection) {
    return connection.status() == Status::waiting;
  };
  while (!answered() && (waiting(shard_) || waiting(fallback_)) && clock_now() < expiry_) {
    CallerConnection::wait_for_any({&shard_, &fallback_}, expiry_);
    record_status(fallback_, expiry_);
    record_status(shard_, expiry_);
  }
}

void CallContext::leave_backup() {
  if (outcome_.answered_by != Responder::shard) shard_.close();
}

void CallContext::record_reply(const Reply& reply) {
  if (is_expected_reply(reply, call_)) {
    outcome_.answered_by = Responder::shard;
  } else {
    record_error();
  }
}

CallOutcome CallContext::finish() {
  outcome_.finished = clock_now();
  if (!answered() && outcome_.finished >= expiry_) record_timeout();
  if (call_.kind == CallKind::new_connection) shard_.close();
  return outcome_;
}

Status CallContext::record_status(const CallerConnection& connection, Instant until) {
  if (connection.status() == Status::answered) outcome_.answered_by = connection.responder();
  if (connection.status() == Status::waiting && clock_now() >= until) record_timeout();
  return connection.status();
}

}  // namespace precog::drill
