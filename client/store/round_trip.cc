#include "client/store/round_trip.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "redis/topology.h"

namespace precog::client {
namespace {

using ErrorKind = ConnectionError::Kind;

// A connection that was used more recently than this is not worth a system call to check.
constexpr Duration trusted_idleness = 1ms;
// Watching for a cut costs a round trip 5%. A connection that is reused this soon is working flat
// out, so it starts to watch only once its reply is a few milliseconds late.
constexpr Duration back_to_back = 20us;
// A call that has its replies waits for its server's role no longer than it has taken, and this.
constexpr Duration role_wait = 50ms;

// The descriptor that ends the step's wait for its server.
int interrupt_of(const routing::Step& step) {
  const Server& server = server_of(step.node);
  if (step.yields_to_cut()) return server.gate().cut_descriptor();
  const bool is_probe = step.kind == routing::Step::Kind::probe;
  return is_probe && step.to_primary ? server.deposed_descriptor() : -1;
}

}  // namespace

RoundTrip::RoundTrip(const routing::Step& step, bool blocks)
    : step_{step}, server_{server_of(step.node)}, blocks_{blocks}, interrupt_{interrupt_of(step)} {}

void RoundTrip::send(const Selection& batch, bool only_if_idle) try {
  if (!borrow_connection(only_if_idle) || !prepare_connection()) return;
  // It is out of the lease meanwhile, so that an exception cannot put half a batch in the pool.
  auto connection = std::move(lease_->connection);
  connection->queue(batch, step_);
  asked_role_ = step_.check_role &&
                server_.roles().is_check_due(connection->role, attempt_.began) &&
                server_.roles().is_check_safe();
  if (asked_role_) connection->queue_extra("HELLO");
  lease_->connection = std::move(connection);
  lease_->sent_at = attempt_.began;
  sent_ = true;
  if (only_if_idle) lease_->connection->socket().flush();
} catch (const ConnectionError& error) {
  fail_by_error(error);
}

bool RoundTrip::receive(Reply& reply, double share) try {
  if (!awaits_replies()) return false;
  PooledConnection& connection = *lease_->connection;
  const Instant until = share < 1 ? attempt_.at(share) : attempt_.ends;
  const bool watches_at_once =
      interrupt_ >= 0 && attempt_.began - connection.returned_at >= back_to_back;
  if (!std::exchange(has_waited_, true) && !watches_at_once &&
      (share == 1 || clock_now() < until)) {
    connection.socket().expect_prompt_reply(attempt_.ends);
  }
  if (connection.receive(reply, until, interrupt_)) {
    has_replies_ = true;
    if (reply.is_error() && routing::is_readonly_error(reply.text))
      server_.roles().note_readonly(connection.role, clock_now());
    return true;
  }
  if (share < 1) return false;
  // Left open, an abandoned BRPOP would take an element that nobody receives.
  if (blocks_) lease_->connection.reset();
  fail_by_timeout();
  return false;
} catch (const ConnectionError& error) {
  fail_by_error(error);
  return false;
}

bool RoundTrip::met_replica() {
  if (!step_.check_role) return false;
  PooledConnection& connection = *lease_->connection;
  const bool was_replica = connection.role.is_replica;
  if (asked_role_ || server_.roles().is_check_due(connection.role, attempt_.began)) read_role();
  return lease_->connection ? connection.role.is_replica : was_replica;
}

// Nothing that goes wrong here fails the call, which has been answered.
void RoundTrip::read_role() try {
  PooledConnection& connection = *lease_->connection;
  if (!std::exchange(asked_role_, true)) connection.queue_extra("HELLO");
  const Instant now = clock_now();
  const Instant until = std::min(attempt_.ends, now + (now - attempt_.began) + role_wait);
  Reply reply;
  if (!connection.receive(reply, until, interrupt_)) return;
  const std::string_view role = sentinel_field(reply, "role");
  if (role.empty()) return server_.roles().note_refusal(now);
  server_.roles().note_answer(connection.role, role == "replica", clock_now());
} catch (const ConnectionError&) {
  lease_->connection.reset();
  server_.roles().note_refusal(clock_now());
}

bool RoundTrip::borrow_connection(bool only_if_idle) {
  Intent connecting = step_.intent;
  connecting.scope = Scope::connects;
  ConnectionPool::Request request{.budget = step_.budget,
                                  .writes = step_.intent.scope != Scope::reads,
                                  .blocks = blocks_,
                                  .optional = connecting.has_fallback || connecting.sheddable,
                                  .only_if_idle = only_if_idle};
  Hold hold;
  do {
    // A trial of one scope must not wait for a trial of another.
    if (!step_.tests_cut()) to_connect_ = server_.gate().check(connecting, step_.budget.ends, hold);
    request.may_connect = static_cast<bool>(to_connect_);
    request.goes_first = step_.tests_cut() || to_connect_.action == Permit::Action::trial;
    request.ask_again_at.reset();
    if (to_connect_.action == Permit::Action::hold)
      request.ask_again_at = to_instant(hold.ask_again_at());
    lease_.emplace(server_.pool(), request);
  } while (request.ask_again_at && lease_->refusal == Reason::connection);

  if (to_connect_.action == Permit::Action::trial &&
      (lease_->connection || lease_->refusal != Reason::none)) {
    // The trial passes to a call that needs a new connection.
    server_.gate().report(std::exchange(to_connect_, {.scope = Scope::connects}),
                          Attempt::withdrawn);
  }
  if (const Reason refusal = lease_->refusal; refusal != Reason::none) {
    ended_ = !only_if_idle;
    failure_ = {.reason = refusal == Reason::connection ? to_connect_.reason : refusal,
                .permit_outdated = refusal == Reason::cut};
    return false;
  }
  attempt_ = {clock_now(), step_.budget.ends};
  if (const auto timeout = server_.attempt_timeout(); timeout && !blocks_) {
    attempt_.ends = std::min(attempt_.ends, attempt_.began + *timeout);
  }
  return true;
}

// Leaves the lease with a connection on which the next reply will be ours.
bool RoundTrip::prepare_connection() {
  auto& connection = lease_->connection;
  if (connection && to_connect_ && server_.roles().should_reopen(connection->role, attempt_.began))
    connection.reset();
  if (!connection) {
    open_connection();
    return true;
  }
  if (!connection->discard_pending_replies(attempt_.ends, interrupt_)) {
    fail_by_timeout();
    return false;
  }
  // The server may have hung up meanwhile. Finding out now spares a write an unknown outcome.
  if (attempt_.began - connection->returned_at > trusted_idleness &&
      connection->socket().has_input()) {
    throw ConnectionError{ErrorKind::closed, "the server closed the connection"};
  }
  return true;
}

void RoundTrip::open_connection() {
  is_new_connection_ = true;
  auto connection =
      std::make_unique<PooledConnection>(server_.pool().settings(), attempt_.ends, interrupt_);
  server_.pool().note_connected();
  connection->role.opened_at = attempt_.began;
  if (to_connect_.action == Permit::Action::trial) {
    // The kernel accepts connections for a server that is full, or that never takes them up.
    connection->socket().queue(std::array<std::string_view, 1>{"PING"});
    connection->socket().require_reply(attempt_.ends, interrupt_);
    server_.gate().report(std::exchange(to_connect_, {.scope = Scope::connects}),
                          Attempt::answered);
  }
  lease_->connection = std::move(connection);
}

void RoundTrip::fail_by_timeout() {
  ended_ = true;
  const bool interrupted = clock_now() < attempt_.ends;
  failure_ = {.reason = interrupted || step_.tests_cut() ? Reason::cut : Reason::timeout,
              .may_have_run = sent_};
  // Neither a wait for data nor an attempt that had little time says much about the server.
  const Duration fair_time =
      std::min(step_.budget.length() / 4, server_.attempt_timeout().value_or(Duration::max()));
  const bool was_shortened = step_.delayed_by_cut && attempt_.ends == step_.budget.ends;
  if (interrupted || blocks_ || was_shortened || attempt_.length() < fair_time) return;
  failure_.attempt = sent_ ? Attempt::unanswered : Attempt::not_run;
}

void RoundTrip::fail_by_error(const ConnectionError& error) {
  ended_ = true;
  const bool was_closed_while_idle = lease_->connection && !sent_;
  lease_->connection.reset();
  lease_->sent_at.reset();
  if (was_closed_while_idle) {
    failure_ = {.reason = Reason::connection, .permit_outdated = true};
    return;
  }
  // The server sends these errors instead of running anything.
  const ErrorKind kind = error.kind();
  if (kind == ErrorKind::full || kind == ErrorKind::auth) sent_ = has_replies_;
  if (is_new_connection_ && !sent_) server_.gate().report(to_connect_, Attempt::not_run);
  if (asked_role_ && server_.roles().is_check_safe()) server_.roles().note_refusal(clock_now());
  detail_ = error.what();
  failure_ = {.reason = Reason::connection,
              .attempt = sent_ ? Attempt::unanswered : Attempt::not_run,
              .may_have_run = sent_};
  if (kind == ErrorKind::unreachable && clock_now() >= attempt_.ends) fail_by_timeout();
  // A lack of descriptors or a changed password stops new connections, but open ones still work.
  // So does maxclients, at which a TLS port hangs up without a word.
  const bool server_is_away = kind == ErrorKind::refused || kind == ErrorKind::unreachable;
  if (!server_is_away && !sent_ && server_.pool().stop_growing()) {
    failure_ = {.reason = Reason::connection, .permit_outdated = true};
  }
}

}  // namespace precog::client
