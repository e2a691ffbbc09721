#pragma once

#include <optional>
#include <string>

#include "client/store/server.h"

namespace precog::client {

// Carries out one `send` step: borrows a connection, sends a batch and reads its replies. It does
// not interpret them. One thread uses it at a time.
class RoundTrip {
 public:
  // `blocks` says that a command may wait at the server for data, as BRPOP does.
  RoundTrip(const routing::Step& step, bool blocks);

  // With `only_if_idle` it never waits, and does nothing unless a connection is ready now.
  void send(const Selection& batch, bool only_if_idle);
  bool awaits_replies() const { return sent_ && !ended_; }
  // Whether send() has yet to send, or to fail.
  bool is_unsent() const { return !sent_ && !ended_; }

  // Reads the next reply into `reply`, if it comes within `share` of the attempt's time. Once all
  // of that time has passed, or the connection has failed, failure() says why there is none.
  bool receive(Reply& reply, double share);

  // Call it once every reply has been read. Returns whether the server, which the step takes for a
  // primary, is in fact a replica.
  bool met_replica();

  const routing::Outcome& failure() const { return failure_; }
  const std::string& detail() const { return detail_; }

 private:
  bool borrow_connection(bool only_if_idle);
  bool prepare_connection();
  void open_connection();
  void read_role();
  void fail_by_timeout();
  void fail_by_error(const ConnectionError& error);

  const routing::Step step_;
  Server& server_;
  const bool blocks_;
  const int interrupt_;
  std::optional<ConnectionPool::Lease> lease_;
  Permit to_connect_{.scope = Scope::connects};
  routing::TimeBudget attempt_;
  bool is_new_connection_ = false;
  bool asked_role_ = false;
  bool sent_ = false;
  bool has_waited_ = false;
  bool has_replies_ = false;
  bool ended_ = false;
  routing::Outcome failure_;
  std::string detail_;
};

}  // namespace precog::client
