#include <format>
#include <utility>

#include "proxy/forwarding/session.h"
#include "redis/resp.h"
#include "routing/probe.h"

namespace precog::proxy {
namespace {

// A wait for a connection that lasts this long counts as a hold, although nothing has failed yet.
constexpr Duration long_wait = 250ms;
// A request that has lost this many connections in a row may be what ends them.
constexpr int most_losses_in_a_row = 3;
constexpr std::size_t longest_probed_key = 1024;

}  // namespace

// If it returns false, the request waits, unless `refusal_` has been set.
bool Session::passes_gate(const Request& request) {
  // The proxy does not know a pinned client's database, so it could not send the deletion later.
  if (request.command.kind == CommandKind::deletion && mode_ == Mode::pinned) return true;
  using enum CutGate::Decision;
  CutGate& gate = backend_.gate();
  if (has_given_up_) {
    wait_or_refuse(true, true, "the client hung up");
    return false;
  }
  const Scope scope = request.command.scope.value_or(Scope::reads);
  const Instant now = backend_.loop().now();
  const auto decision = gate.admit(scope, hold_, waiting_since_.value_or(now), now);
  is_trial_ = decision == send_as_trial;
  if (decision == send || (is_trial_ && !hung_up_)) return true;
  if (decision == probe) send_probe(request, scope);
  wait_or_refuse(true, decision == refuse, gate.cause());
  return false;
}

// The call itself stays unsent, since a stalled server would run it after its client gave up.
void Session::send_probe(const Request& request, Scope scope) {
  const auto& upstream = pool_->shared(scope == Scope::reads ? Lane::reads : Lane::writes);
  if (!upstream || !upstream->is_ready()) {
    return backend_.gate().record_trial(scope, Attempt::withdrawn, backend_.loop().now());
  }
  // A key of the client's own is within its ACL. Most commands have one as their first argument.
  WordReader words{request.bytes};
  const int key_index = request.command.kind == CommandKind::script ? 3 : 1;
  for (int i = 0; i < key_index; ++i) words.next();
  std::string probe;
  append_command(probe, routing::probe_command(
                            scope, words.next().value_or("").substr(0, longest_probed_key)));
  upstream->send({.expect = Expect::probe, .trial = scope}, probe);
}

bool Session::await_connection(const Request& request) {
  if (!forwarder_.is_idle() && !forwarder_.is_congested()) return false;
  if (const auto rejection = forwarder_.take_rejection()) return on_rejection(request, *rejection);
  const Instant now = backend_.loop().now();
  const auto& outage = backend_.outage();
  const Instant since = std::min(waiting_since_.value_or(now), outage ? outage->since : now);
  const bool can_refuse = !in_multi_ && !forwarder_.is_congested();
  const bool is_held = can_refuse && (outage || now - since > long_wait);
  wait_or_refuse(is_held, is_held && now - since >= backend_.settings().hold,
                 outage ? outage->cause : "the server does not answer a new connection");
  return !refusal_.empty() && refuse(request);
}

void Session::wait_or_refuse(bool is_held, bool must_refuse, std::string_view cause) {
  // A refusal cannot overtake an earlier reply, and by then the server may be back.
  if ((must_refuse && forwarder_.is_idle()) || (is_held && hung_up_)) {
    // Clients send a whole pipeline again on LOADING, which is wrong once a part of it has run.
    refusal_ = std::format("-{} precog: not sent: {}\r\n",
                           sent_in_batch_ > 0 ? "TRYAGAIN" : "LOADING", cause);
    return;
  }
  waiting_since_ = waiting_since_.value_or(backend_.loop().now());
  if (is_held && !std::exchange(is_counted_as_held_, true)) {
    backend_.stats().held_calls.add();
    backend_.stats().held_clients.add();
  }
  if (std::exchange(listed_at_wake_count_, backend_.wake_count()) != backend_.wake_count()) {
    backend_.add_waiter(client_);
  }
}

void Session::end_wait() {
  waiting_since_.reset();
  hold_ = {};
  if (std::exchange(is_counted_as_held_, false)) backend_.stats().held_clients.add(-1);
}

bool Session::refuse(const Request& request) {
  using enum CommandKind;
  if (!forwarder_.is_idle()) return false;
  const CommandKind kind = request.command.kind;
  if (kind == quit) return reply_and_end("+OK\r\n");
  // As when Redis loads its data, MULTI succeeds and EXEC fails, so nothing between runs alone.
  if (kind == multi && !std::exchange(in_refused_multi_, true)) return reply("+OK\r\n");
  if ((kind == exec || kind == discard) && std::exchange(in_refused_multi_, false)) {
    if (mode_ == Mode::sharing && std::exchange(watching_, false)) {
      forwarder_.borrowed()->reserve();
      forwarder_.give_back();
    }
    return reply(kind == discard
                     ? "+OK\r\n"
                     : "-EXECABORT Transaction discarded because of previous errors.\r\n");
  }
  const bool can_be_late = kind == deletion && request.form == Request::Form::whole &&
                           !in_refused_multi_ && mode_ == Mode::sharing && !is_guest();
  if (can_be_late && pool_->late_deletions().add(request.bytes)) {
    backend_.stats().unknown_calls.add();
    return reply("-UNKNOWN precog: it will be sent when the server takes writes again\r\n");
  }
  backend_.stats().refused_calls.add();
  discards_request_ = request.form == Request::Form::start;
  // A client may not wait for the reply to these, and would then go on in the wrong state.
  const bool changes_state = kind == auth || kind == hello || kind == select || kind == reset ||
                             request.form > Request::Form::start;
  return changes_state ? reply_and_end(refusal_) : reply(refusal_);
}

void Session::on_loss(const LostCalls& lost) {
  // A connection that never opened had none of the client's state.
  const bool had_state = (mode_ != Mode::sharing && lost.was_reserved) || in_multi_ || watching_ ||
                         (reader_.is_inside_request() && !discards_request_);
  if (had_state || lost.reply_cut_short || forwarder_.losses_in_a_row() > most_losses_in_a_row) {
    has_ended_ = true;
    return;
  }
  backend_.stats().unknown_calls.add(lost.unknown_count);
  std::string errors;
  for (int i = 0; i < lost.unknown_count; ++i) {
    errors += "-UNKNOWN precog: the connection to the server was lost, and it may have run\r\n";
  }
  client_.write(errors);
  if (lost.resendable.empty()) return;
  backend_.stats().calls.add(-lost.resendable_count);
  sent_in_batch_ -= lost.resendable_count;
  backlog_.prepend(lost.resendable);
  reader_.restart();
  end_wait();
}

}  // namespace precog::proxy
