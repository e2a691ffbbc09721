#include <utility>

#include "proxy/forwarding/session.h"

namespace precog::proxy {

bool Session::dispatch_for_guest(const Request& request) {
  using enum CommandKind;
  if (!forwarder_.is_idle()) return false;
  const CommandKind kind = request.command.kind;
  if (kind == quit) return reply_and_end("+OK\r\n");
  const bool is_login = kind == auth || kind == hello;
  const auto change = is_login ? predict_change(pool_->login(), kind, request.bytes) : std::nullopt;
  if (change && change->has_credentials) return change_login(request, *change);
  // Asking a stalled server about the guest would keep the call from being refused in time.
  const bool may_be_held = request.command.scope && kind != deletion && !backend_.gate().is_open();
  if (may_be_held && !passes_gate(request)) return !refusal_.empty() && refuse(request);
  if (!needs_login_) {
    const bool is_refused = check_for_open_access(request);
    if (!needs_login_) return is_refused;
  }
  return turn_away_guest(request, change.has_value());
}

// `is_plain_hello` says that it is a HELLO that is understood and has no credentials.
bool Session::turn_away_guest(const Request& request, bool is_plain_hello) {
  using enum CommandKind;
  const CommandKind kind = request.command.kind;
  switch (request.form) {
    case Request::Form::too_many_words:
      return reply_and_end("-ERR Protocol error: unauthenticated multibulk length\r\n");
    case Request::Form::too_long:
      return reply_and_end("-ERR Protocol error: unauthenticated bulk length\r\n");
    case Request::Form::irregular: return send_pinned(request);
    default: break;
  }
  if (kind == reset && request.bytes.starts_with("*1\r")) return reset_state();
  // The guests' connection has no login, so the server refuses these in its own words.
  const bool is_harmless =
      can_share(kind) || kind == select || kind == set_name || kind == set_info;
  if (is_harmless || is_plain_hello) return send_shared(request);
  if (kind != auth && kind != hello) return reply("-NOAUTH Authentication required.\r\n");

  // A login in a form that only the server understands.
  if (const auto answer = forwarder_.take_answer()) {
    if (answer->starts_with('-')) {
      forwarder_.give_back();
    } else {
      mode_ = Mode::pinned;
      needs_login_ = false;
      pool_ = backend_.pool({});
    }
    return reply(*answer);
  }
  Upstream* upstream = forwarder_.borrow(*pool_);
  if (upstream == nullptr) return await_connection(request);
  upstream->reserve();
  forwarder_.ask(request.bytes);
  return false;
}

// A connection that was opened before the server got a password stays logged in. So a client
// without credentials may share one only if the server would let a new connection in now. RESET
// makes the guests' connection as good as new.
bool Session::check_for_open_access(const Request& request) {
  if (const auto answer = forwarder_.take_answer()) {
    needs_login_ = answer->starts_with("-NOAUTH");
    if (needs_login_) return false;
    pool_ = backend_.pool({});
    client_.schedule();  // The request is read again, without the limits for guests.
    return false;
  }
  Upstream* upstream = forwarder_.share(*pool_, Lane::reads);
  if (upstream == nullptr) return await_connection(request);
  upstream->send_unanswered({"RESET"});
  forwarder_.ask("*1\r\n$4\r\nPING\r\n");
  return false;
}

// The command runs on a connection that already has the login that it asks for. There it changes
// nothing whether it succeeds or fails, and the server still checks it and answers it.
bool Session::change_login(const Request& request, const LoginChange& change) {
  if (!forwarder_.is_idle()) return false;
  if (const auto answer = forwarder_.take_answer()) {
    if (!answer->starts_with('-')) {
      pool_ = next_pool_;
      name_ = change.name.value_or(name_);
      library_name_ = change.library_name.value_or(library_name_);
      library_version_ = change.library_version.value_or(library_version_);
    }
    end_login_change();
    return reply(*answer);
  }
  if (!next_pool_) {
    forwarder_.give_back();
    next_pool_ = backend_.pool(change.login);
    if (change.has_credentials) login_place_.emplace(next_pool_->login_queue(), client_);
  }
  if (login_place_ && !login_place_->may_go_ahead()) return false;
  // From Redis 7.2, a wrong password gets no reply at all if other replies are waiting to be sent.
  // On a shared connection, every later reply would then go to the wrong client.
  Upstream* upstream = change.has_credentials ? forwarder_.borrow(*next_pool_)
                                              : forwarder_.share(*next_pool_, Lane::reads);
  if (upstream == nullptr) return await_connection(request);
  forwarder_.ask(request.bytes);
  if (change.name) upstream->send_unanswered({"CLIENT", "SETNAME", ""});
  return false;
}

void Session::end_login_change() {
  forwarder_.give_back();
  login_place_.reset();
  next_pool_.reset();
}

bool Session::reset_state() {
  if (!reply("+RESET\r\n")) return false;
  if (in_multi_ || watching_) forwarder_.borrowed()->reserve();
  forwarder_.give_back();
  in_multi_ = watching_ = false;
  name_.clear();
  pool_ = backend_.pool({.is_guest = true});
  return true;
}

bool Session::on_rejection(const Request& request, const Rejection& rejection) {
  using Step = Rejection::Step;
  const CommandKind kind = request.command.kind;
  const auto asked_for = next_pool_;
  end_login_change();
  const auto change = predict_change(pool_->login(), kind, request.bytes);
  const bool is_own_fault = asked_for && change &&
                            ((rejection.step == Step::auth && change->has_credentials) ||
                             (rejection.step == Step::hello && kind == CommandKind::hello) ||
                             (rejection.step == Step::select && kind == CommandKind::select));
  if (is_own_fault) return reply(rejection.reply);
  client_.schedule();
  if (asked_for && asked_for != pool_ && !is_guest() && mode_ == Mode::sharing) {
    // The new login cannot be set up from nothing, but may be reachable from the present one.
    mode_ = Mode::pinned;
    return false;
  }
  // The password has changed since the client logged in. If no open connection can serve it, it
  // must log in again.
  const bool is_shareable = can_share(kind) || asked_for == pool_;
  const bool needs_own = mode_ != Mode::sharing || request.form != Request::Form::whole ||
                         request.bytes.size() > Upstream::largest_shared_message;
  forwarder_.expect_short_reply();
  has_ended_ = !is_shareable || needs_own || !pool_->merge_lanes();
  return false;
}

}  // namespace precog::proxy
