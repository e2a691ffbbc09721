#include "proxy/forwarding/session.h"

#include <utility>

#include "redis/resp.h"

namespace precog::proxy {
namespace {

using namespace std::string_view_literals;

// Then the other clients get a turn. Requests that the proxy answers itself have no other limit.
constexpr int most_requests_in_turn = 1024;

Expect expectation(CommandKind kind, bool in_multi, bool watching) {
  using enum CommandKind;
  switch (kind) {
    case multi:
    case watch: return Expect::transaction;
    case exec:
    case discard:
    case unwatch: return in_multi || watching ? Expect::transaction : Expect::plain;
    case blocking:
    case wait: return in_multi ? Expect::plain : Expect::blocking;
    case script: return Expect::script;
    case info: return Expect::info;
    default: return Expect::plain;
  }
}

}  // namespace

Session::Session(Backend& backend, Socket& client, ByteQueue& backlog)
    : backend_{backend},
      client_{client},
      backlog_{backlog},
      pool_{backend.pool({.is_guest = true})},
      forwarder_{backend, client, backlog} {}

Session::~Session() {
  if (listed_at_wake_count_ == backend_.wake_count()) backend_.remove_waiter(client_);
  end_wait();
  // The server must see this client go, or it would wait for the rest of what was begun.
  const bool is_unfinished =
      in_multi_ || watching_ || may_be_blocked_ || reader_.is_inside_request();
  if (Upstream* upstream = forwarder_.borrowed(); upstream != nullptr && is_unfinished) {
    upstream->reserve();
  }
}

void Session::begin_turn() {
  if (const auto lost = forwarder_.take_loss()) on_loss(*lost);
  if (forwarder_.take_transaction_error() && forwarder_.borrowed() != nullptr) {
    mode_ = std::max(mode_, Mode::pinned);
  }
  requests_left_in_turn_ = most_requests_in_turn;
  has_given_up_ |= hung_up_ && backend_.gate().holds(Scope::reads);
  if (forwarder_.is_idle()) may_be_blocked_ = false;
}

std::size_t Session::handle(std::string_view input) {
  needs_more_input_ = false;
  std::size_t handled = 0;
  while (handled < input.size() && !has_ended_ && requests_left_in_turn_ > 0) {
    const std::size_t size = handle_one(input.substr(handled));
    if (size == 0) break;
    if (--requests_left_in_turn_ == 0) client_.schedule();
    handled += size;
  }
  return handled;
}

void Session::end_turn(bool has_more_input) {
  forwarder_.resume();
  if (!forwarder_.is_idle()) return;
  if (!has_more_input && !reader_.is_inside_request() && !in_refused_multi_) {
    sent_in_batch_ = 0;
    refusal_.clear();
  }
  const Upstream* upstream = forwarder_.borrowed();
  const bool is_needed = in_multi_ || watching_ || waiting_since_ || reader_.is_inside_request();
  if (upstream != nullptr && !is_needed && !upstream->is_reserved()) forwarder_.give_back();
}

void Session::end_blocking() {
  Upstream* upstream = forwarder_.borrowed();
  const bool may_block = may_be_blocked_ || is_raw() || reader_.is_inside_request();
  if (upstream == nullptr || !may_block) return;
  const bool has_more_to_send =
      upstream->is_congested() || forwarder_.is_not_reading() || requests_left_in_turn_ == 0;
  if (has_more_to_send) return;
  mode_ = std::max(mode_, Mode::pinned);
  upstream->end_input();
}

std::size_t Session::handle_one(std::string_view input) {
  if (is_raw()) return pass_raw(input);
  if (reader_.is_inside_request()) return pass_rest(input);
  // What a departed client left behind a blocking call must reach the server before it is ended.
  const bool must_drain = hung_up_ && may_be_blocked_ && forwarder_.borrowed() != nullptr;
  if (must_drain) mode_ = Mode::pinned;
  if ((!forwarder_.has_room() && !must_drain) || forwarder_.is_not_reading()) return 0;
  if (bytes_before_login_ > RequestReader::longest_guest_request) {
    reply_and_end("-ERR Protocol error: too much was sent without a login\r\n");
    return 0;
  }
  const auto request = reader_.peek(input, is_guest());
  needs_more_input_ = !request;
  if (!request) return 0;
  const bool is_done = request->form == Request::Form::empty ||
                       (refusal_.empty() ? dispatch(*request) : refuse(*request));
  if (!is_done) return 0;
  backend_.stats().calls.add();
  if (!is_guest()) {
    bytes_before_login_ = 0;
  } else if (std::exchange(needs_login_, false) || request->form == Request::Form::empty) {
    bytes_before_login_ += request->input_size;
  }
  if (waiting_since_) end_wait();
  reader_.pop(*request);
  return request->input_size;
}

std::size_t Session::pass_raw(std::string_view input) {
  Upstream* upstream = forwarder_.borrow(*pool_);
  if (upstream == nullptr) return 0;
  // The proxy cannot see a raw guest log in, so the limit for guests stays.
  if (is_guest()) bytes_before_login_ += input.size();
  has_ended_ = bytes_before_login_ > RequestReader::longest_guest_request;
  if (!has_ended_) upstream->send_bytes(input);
  return input.size();
}

std::size_t Session::pass_rest(std::string_view input) {
  Upstream* upstream = discards_request_ ? nullptr : forwarder_.borrow(*pool_);
  if (upstream == nullptr && !discards_request_) return 0;
  const auto part = reader_.peek_rest(input);
  needs_more_input_ = !part;
  if (!part) return 0;
  const bool is_irregular = part->form == Request::Form::irregular;
  if (discards_request_) {
    discards_request_ = part->form == Request::Form::start;
    has_ended_ = is_irregular;
  } else {
    upstream->send_bytes(part->bytes);
    if (is_irregular) {
      mode_ = Mode::raw;
      upstream->make_raw();
    }
  }
  reader_.pop(*part);
  return part->input_size;
}

bool Session::dispatch(const Request& request) {
  using enum CommandKind;
  if (is_guest()) return dispatch_for_guest(request);
  const auto& [kind, scope] = request.command;
  const bool may_be_held = scope && !in_multi_ && (!backend_.gate().is_open() || has_given_up_);
  if (may_be_held && !passes_gate(request)) {
    return !refusal_.empty() && refuse(request);
  }
  if (kind == wait && !in_multi_) return send_wait(request);
  if (mode_ == Mode::pinned) return send_pinned(request);
  const bool is_long = request.form == Request::Form::start ||
                       request.bytes.size() > Upstream::largest_shared_message;
  const bool in_transaction = in_multi_ || watching_;
  if (can_share(kind)) {
    const bool needs_own = is_long || in_transaction || forwarder_.expects_long_reply();
    return needs_own ? send_borrowed(request) : send_shared(request);
  }
  switch (kind) {
    case script:
    case blocking:
    case introspection:
    case multi:
    case watch: return send_borrowed(request);
    case auth:
    case hello:
    case select:
    case set_name:
    case set_info:
      if (in_transaction || is_long) break;
      if (const auto change = predict_change(pool_->login(), kind, request.bytes)) {
        return change_login(request, *change);
      }
      break;
    case reset:
      if (request.bytes.starts_with("*1\r")) return reset_state();
      break;
    case quit: return reply_and_end("+OK\r\n");
    default: break;
  }
  return send_pinned(request);
}

bool Session::send_shared(const Request& request) {
  const auto scope = request.command.scope.value_or(Scope::reads);
  const Lane lane = scope == Scope::reads ? Lane::reads : Lane::writes;
  if (forwarder_.share(*pool_, lane) == nullptr) return await_connection(request);
  send(request);
  return true;
}

bool Session::send_borrowed(const Request& request) {
  Upstream* upstream = forwarder_.borrow(*pool_);
  if (upstream == nullptr) return await_connection(request);
  const CommandKind kind = request.command.kind;
  // Job queues count their workers by the names in CLIENT LIST.
  const bool shows_name = kind == CommandKind::blocking || kind == CommandKind::introspection;
  if (!name_.empty() && !in_multi_ && kind != CommandKind::script) upstream->set_name(name_);
  if (!name_.empty() && !in_multi_ && shows_name) reserve_with_names(*upstream);
  send(request);
  track_transaction(kind, *upstream);
  return true;
}

bool Session::send_pinned(const Request& request) {
  Upstream* upstream = forwarder_.borrow(*pool_);
  if (upstream == nullptr) return await_connection(request);
  if (!in_multi_) reserve_with_names(*upstream);
  upstream->reserve();
  mode_ = Mode::pinned;
  const CommandKind kind = request.command.kind;
  if (kind != CommandKind::raw) {
    send(request);
    // A module's command may block, and a wrong password may get no reply.
    may_be_blocked_ |=
        kind == CommandKind::unknown || kind == CommandKind::auth || kind == CommandKind::hello;
    track_transaction(kind, *upstream);
    return true;
  }
  mode_ = Mode::raw;
  upstream->make_raw();
  upstream->send_bytes(request.bytes);
  return true;
}

// WAIT and WAITAOF count from the last write of their own connection. If the client's writes went
// by others, a command that changes nothing, and yet is replicated, stands in for them.
bool Session::send_wait(const Request& request) {
  if (mode_ == Mode::sharing && !forwarder_.is_idle()) return false;
  forwarder_.borrow_write_connection(*pool_);
  if (const auto answer = forwarder_.take_answer()) {
    if (answer->starts_with('-')) {
      return reply("-ERR precog: cannot tell when the earlier writes are safe: " +
                   answer->substr(1));
    }
    forwarder_.forget_writes();
  }
  if (!forwarder_.has_written_elsewhere() && forwarder_.borrowed() != nullptr) {
    return send_pinned(request);
  }
  if (!forwarder_.is_idle()) return false;
  Upstream* upstream = forwarder_.borrow(*pool_);
  if (upstream == nullptr) return await_connection(request);
  if (!forwarder_.has_written_elsewhere()) return send_pinned(request);
  // More users may PUBLISH, but a message does not enter the append-only file.
  const bool is_for_aof = WordReader{request.bytes}.next().value_or("").size() > "wait"sv.size();
  std::string fence;
  append_command(fence, is_for_aof ? std::array{"SWAPDB"sv, "0"sv, "0"sv}
                                   : std::array{"PUBLISH"sv, "__precog__"sv, ""sv});
  forwarder_.ask(fence);
  return false;
}

void Session::send(const Request& request) {
  const auto& [kind, scope] = request.command;
  const Expect expect = expectation(kind, in_multi_, watching_);
  const bool is_write = scope.value_or(Scope::reads) != Scope::reads;
  // A blocking pop is sent again too, as its worker would do at once.
  const bool resendable = (!is_write || kind == CommandKind::blocking) && mode_ == Mode::sharing &&
                          !in_multi_ && expect != Expect::transaction &&
                          request.form == Request::Form::whole;
  forwarder_.send({.since = waiting_since_.value_or(backend_.loop().now()),
                   .expect = expect,
                   .trial = std::exchange(is_trial_, false) ? scope : std::nullopt},
                  request.bytes, resendable);
  if (is_write) forwarder_.note_write();
  may_be_blocked_ |= expect == Expect::blocking;
  ++sent_in_batch_;
}

// It assumes that each command succeeds. If one does not, the client is pinned.
void Session::track_transaction(CommandKind kind, Upstream& upstream) {
  using enum CommandKind;
  if (kind == multi) in_multi_ = true;
  if (kind == script && in_multi_) upstream.distrust();
  if ((kind == watch || kind == unwatch) && !in_multi_) watching_ = kind == watch;
  if (((kind == exec || kind == discard) && in_multi_) || kind == reset) {
    in_multi_ = watching_ = false;
  }
}

// Gives a borrowed connection the client's names, after which no other client can use it.
void Session::reserve_with_names(Upstream& upstream) {
  if (upstream.is_reserved()) return;
  upstream.reserve();
  if (!name_.empty()) upstream.set_name(name_);
  if (!library_name_.empty()) {
    upstream.send_unanswered({"CLIENT", "SETINFO", "LIB-NAME", library_name_});
  }
  if (!library_version_.empty()) {
    upstream.send_unanswered({"CLIENT", "SETINFO", "LIB-VER", library_version_});
  }
}

bool Session::reply(std::string_view text) {
  if (!forwarder_.is_idle()) return false;
  client_.write(text);
  return true;
}

bool Session::reply_and_end(std::string_view text) {
  has_ended_ = reply(text);
  return has_ended_;
}

}  // namespace precog::proxy
