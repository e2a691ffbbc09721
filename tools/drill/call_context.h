#pragma once

#include "common/clock.h"
#include "tools/drill/caller_connection.h"

namespace precog::drill {

// One worker's connections.
struct WorkerConnections {
  CallerConnection reads;
  CallerConnection short_lived;  // Closed after each call.
  CallerConnection direct;       // For calls with no fallback, which a proxy could only harm.
  CallerConnection fallback;

  CallerConnection& to_shard(CallKind kind) {
    if (kind == CallKind::new_connection) return short_lived;
    return has_fallback(kind) ? reads : direct;
  }
};

// One call in progress. Strategies are built from its steps, and it records the outcome itself, so
// that all strategies are measured alike.
class CallContext {
 public:
  CallContext(const Call& call, Instant due, WorkerConnections& connections);

  const Call& call() const { return call_; }
  CallKind kind() const { return call_.kind; }
  Instant expiry() const { return expiry_; }
  bool answered() const { return outcome_.answered_by != Responder::none; }

  // No step waits past the deadline. ask_shard() also returns when `interrupt` is readable.
  CallerConnection::Status ask_shard(Duration timeout = deadline, int interrupt = -1);
  CallerConnection::Status ask_fallback();
  // Asks the shard, then after `delay` or an error the fallback too, and takes the first answer.
  void hedge_after(Duration delay);
  // Closes the connection to the proxy unless the shard answered, so that the next call does not
  // stay on the backup server.
  void leave_backup();
  void refuse() { divert(clock_now()); }

  // For a client that asked the shard over a connection of its own.
  void record_reply(const Reply& reply);
  void record_error() { outcome_.got_error = true; }
  void record_timeout() { outcome_.timed_out = true; }

  CallOutcome finish();

 private:
  void divert(Instant at) { outcome_.diverted = outcome_.diverted.value_or(at); }
  CallerConnection::Status record_status(const CallerConnection& connection, Instant until);

  Call call_;
  Instant expiry_;
  CallerConnection& shard_;
  CallerConnection& fallback_;
  CallOutcome outcome_;
};

}  // namespace precog::drill
