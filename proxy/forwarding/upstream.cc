#include "proxy/forwarding/upstream.h"

#include <algorithm>
#include <format>
#include <map>
#include <random>
#include <utility>

#include "net/connect.h"
#include "proxy/forwarding/backend.h"
#include "proxy/forwarding/forwarder.h"
#include "proxy/forwarding/pool.h"
#include "redis/resp.h"
#include "routing/probe.h"

namespace precog::proxy {
namespace {

using ErrorKind = ConnectionError::Kind;

// Long enough for one lost SYN to be sent again.
constexpr Duration connect_timeout = 2s;
// A server closes a connection that has no login once a kilobyte of replies waits for it.
constexpr std::size_t most_calls_without_login = 4;
constexpr std::size_t longest_captured_reply = 4 << 20;

// A word that no client can guess, and so no script can return.
const std::string& marker() {
  static const std::string word = [] {
    std::random_device random;
    return std::format("precog-{:08x}{:08x}", random(), random());
  }();
  return word;
}

}  // namespace

Upstream::Upstream(Backend& backend, Pool& pool, Descriptor socket, std::unique_ptr<TlsSession> tls)
    : Socket{backend.loop(), std::move(socket), std::move(tls)},
      backend_{backend},
      pool_{pool},
      last_activity_{loop().now()} {
  runs_last_ = true;
  await_writable();
  backend_.stats().connections.add();
  backend_.stats().opened_connections.add();
}

void Upstream::on_ready() {
  if (state_ < State::setting_up) advance_opening();
  if (state_ == State::setting_up || state_ == State::ready) {
    const bool was_congested = is_congested();
    flush();
    write_batch();
    if (input_must_end_ && !is_congested()) shut_output();
    if (readable_ && !must_pause()) {
      take_replies(read());
      if (readable_) schedule();
    }
    if (was_congested && !is_congested()) {
      backend_.wake_waiters();
      if (owner_ != nullptr) owner_->wake();
    }
  }
  if (is_closed()) return;
  if (tls_error() != nullptr) return fail(*tls_error());
  if (input_ended()) return fail({ErrorKind::closed, "the server closed the connection"});
  return_to_pool();
}

void Upstream::advance_opening() {
  if (state_ == State::connecting) {
    if (!writable_) return;
    if (const int error = connect_result(fd())) return fail(socket_error(error));
    loop().watch_output(fd(), *this, false);
    state_ = State::handshaking;
  }
  if (finish_handshake()) begin_setup();
}

void Upstream::begin_setup() {
  using enum Rejection::Step;
  state_ = State::setting_up;
  const Login& login = pool_.login();
  const auto add = [&](Rejection::Step step, const std::vector<std::string_view>& command) {
    setup_steps_.push_back(step);
    queue_command(Expect::setup, command);
  };
  if (!login.credentials.empty()) {
    std::vector<std::string_view> command{"AUTH"};
    command.append_range(login.credentials);
    add(auth, command);
  }
  if (login.protocol == 3) add(hello, {"HELLO", "3"});
  if (login.database != 0) add(select, {"SELECT", std::to_string(login.database)});
  // A server that turns a connection away says so unasked, which must not pass for a client's
  // reply.
  if (setup_steps_.empty()) add(ping, {"PING"});
}

void Upstream::take_setup_reply(std::string_view reply) {
  const Rejection::Step step = setup_steps_.front();
  setup_steps_.erase(setup_steps_.begin());
  if (reply.starts_with("-ERR max number of clients")) {
    return fail({ErrorKind::full, "the server is at maxclients"});
  }
  if (reply.starts_with("-DENIED"))
    return fail({ErrorKind::auth, "the server is in protected mode"});
  if (step != Rejection::Step::ping && reply.starts_with("-BUSY")) {
    return fail({ErrorKind::unreachable, "a script or module holds the server"});
  }
  const bool is_rejected = step == Rejection::Step::ping
                               ? reply.starts_with("-NOAUTH") && !pool_.login().is_guest
                               : is_error_;
  if (reply.starts_with("-NOAUTH")) most_calls_ = most_calls_without_login;
  if (!is_rejected && !setup_steps_.empty()) return;
  state_ = State::ready;
  backend_.on_opened();
  backend_.on_open_ended();
  if (!is_rejected) return;
  rejection_ = {step, std::string{reply}};
  close();
}

void Upstream::fail(const ConnectionError& error) {
  if (state_ < State::ready) backend_.on_open_failed(error);
  close();
}

void Upstream::send(Call call, std::string_view request, bool resendable) {
  if (resendable) {
    call.saved_size = request.size();
    saved_.append(request);
  }
  if (calls_.empty()) last_activity_ = loop().now();
  calls_.push_back(call);
  send_bytes(request);
}

void Upstream::send_unanswered(std::initializer_list<std::string_view> command) {
  queue_command(Expect::plain, command);
}

void Upstream::queue_command(Expect expect, std::span<const std::string_view> command) {
  std::string request;
  append_command(request, command);
  send({.expect = expect}, request);
}

void Upstream::send_bytes(std::string_view bytes) {
  // Copying costs less than a system call only for a few kilobytes.
  constexpr std::size_t largest_batched = 16 * 1024UL;
  if (bytes.size() > largest_batched) {
    write_batch();
    return write(bytes);
  }
  batch_ += bytes;
  if (batch_.size() > largest_batched) write_batch();
  schedule();
}

void Upstream::write_batch() {
  write(batch_);
  batch_.clear();
}

void Upstream::set_name(std::string_view name) {
  if (!std::exchange(has_name_, true)) send_unanswered({"CLIENT", "SETNAME", name});
}

void Upstream::end_input() {
  if (std::exchange(input_must_end_, true)) return;
  reserve();
  schedule();
}

// Pausing leaves the bytes with the server, whose own limits then apply. It is possible only when
// nobody else waits behind the client that is not reading.
bool Upstream::must_pause() const {
  const Forwarder* client = calls_.empty() ? owner_ : calls_.front().client;
  return !shared_ && client != nullptr && client->is_not_reading() &&
         std::ranges::all_of(calls_, [&](const Call& call) {
           return call.client == client || call.client == nullptr;
         });
}

void Upstream::resume() {
  if (readable_) schedule();
}

void Upstream::take_replies(std::string_view bytes) {
  if (!bytes.empty()) last_activity_ = loop().now();
  // A run of replies for one client is written to it in one piece, straight from the read buffer.
  Forwarder* receiver = nullptr;
  std::string_view run = bytes;
  const auto switch_to = [&](Forwarder* next) {
    if (next == receiver) return;
    if (receiver != nullptr) receiver->write(run.substr(0, run.size() - bytes.size()));
    receiver = next;
    run = bytes;
  };
  while (!bytes.empty() && !is_closed()) {
    if (!framer_.in_reply()) {
      if (raw_ && calls_.empty()) {
        switch_to(owner_);
        bytes = {};
        break;
      }
      begin_reply(bytes.front());
    }
    switch_to(reply_receiver());
    const auto size = scan_reply(bytes);
    if (!size) {
      switch_to(nullptr);
      return fail({ErrorKind::protocol, "the server's replies are not in the Redis protocol"});
    }
    bytes.remove_prefix(*size);
    if (!framer_.in_reply() && !is_unasked_) end_reply();
  }
  switch_to(nullptr);
  if (framer_.in_reply() && reply_size_ + framer_.string_bytes_left() > largest_shared_message) {
    set_shared(false);
  }
}

void Upstream::begin_reply(char type) {
  reply_size_ = 0;
  is_error_ = type == '-' || type == '!';
  is_unasked_ = type == '>' || calls_.empty();
  is_captured_ = false;
  if (is_unasked_) return;
  const Call& call = calls_.front();
  is_captured_ = call.expect >= Expect::info ||
                 (is_error_ && (call.expect == Expect::transaction || call.trial));
}

// Who gets the bytes of the present reply as they come, if anyone does.
Forwarder* Upstream::reply_receiver() const {
  if (is_unasked_) return reserved_ ? owner_ : nullptr;
  return is_captured_ ? nullptr : calls_.front().client;
}

// Returns how many of `bytes` belong to the present reply, or nothing if they cannot be trusted.
std::optional<std::size_t> Upstream::scan_reply(std::string_view bytes) {
  const bool is_out_of_step = is_unasked_ && !reserved_ && reply_size_ == 0 && bytes.front() != '>';
  const std::size_t size = framer_.scan(bytes);
  reply_size_ += size;
  if (is_captured_) captured_ += bytes.substr(0, size);
  const bool is_bad =
      framer_.failed() || is_out_of_step || captured_.size() > longest_captured_reply;
  return is_bad ? std::nullopt : std::optional{size};
}

void Upstream::end_reply() {
  const Call call = calls_.front();
  calls_.pop_front();
  saved_.discard(call.saved_size);
  if (call.trial) report_trial(call, *call.trial);
  // Some servers let line breaks in a script's error through, so what follows may be forged.
  if (call.expect == Expect::script && is_error_) distrust();
  if (!is_captured_) {
    if (call.client != nullptr) call.client->on_reply(call, reply_size_);
    return;
  }
  std::string reply = std::exchange(captured_, {});
  // After any other error, a transaction or a watch may still be open.
  if (call.expect == Expect::transaction && !reply.starts_with("-EXECABORT")) {
    reserve();
    if (call.client != nullptr) call.client->on_transaction_error();
  }
  if (call.client != nullptr) return call.client->on_captured_reply(call, std::move(reply));
  if (call.expect == Expect::setup) return take_setup_reply(reply);
  if (call.expect == Expect::late_deletion) {
    pool_.late_deletions().on_reply(reply, loop().now());
    backend_.wake_waiters();
  }
  if (call.expect == Expect::marker && !reply.contains(marker())) close();
}

void Upstream::report_trial(const Call& call, Scope scope) const {
  Reply reply;
  if (is_error_) reply = {.type = Reply::Type::error, .text = captured_.substr(1)};
  if (call.expect == Expect::probe) {
    backend_.gate().record_probe(scope, routing::attempt_of_probe(scope, reply), loop().now());
  } else {
    backend_.gate().record_trial(scope, attempt_of_error(reply.text), loop().now());
  }
  backend_.wake_waiters();
}

void Upstream::set_owner(Forwarder* owner) {
  owner_ = owner;
  shared_ = listed_as_idle_ = false;
  return_to_pool();
}

void Upstream::set_shared(bool shared) {
  shared_ = shared;
  listed_as_idle_ = false;
}

void Upstream::return_to_pool() {
  if (owner_ != nullptr || shared_ || listed_as_idle_ || !is_ready()) return;
  if (std::ranges::any_of(calls_, [](const Call& call) { return call.client != nullptr; })) return;
  if (reserved_ || pool_.login().is_guest) {
    write_batch();
    return close();
  }
  if (std::exchange(has_name_, false)) send_unanswered({"CLIENT", "SETNAME", ""});
  if (!calls_.empty()) return;
  if (std::exchange(needs_check_, false)) {
    return queue_command(Expect::marker, std::array<std::string_view, 2>{"ECHO", marker()});
  }
  listed_as_idle_ = true;
  pool_.add_idle(shared_from_this());
}

void Upstream::forget(const Forwarder& client) {
  for (Call& call : calls_) {
    if (call.client == &client) call.client = nullptr;
  }
  schedule();
}

void Upstream::tick() {
  if (state_ == State::connecting && quiet_for() > connect_timeout) {
    fail({ErrorKind::unreachable, "the connection timed out"});
  }
  const bool is_unused = is_ready() && owner_ == nullptr && !shared_ &&
                         (calls_.empty() || calls_.front().expect == Expect::marker);
  if (is_unused && quiet_for() > idle_timeout) close();
}

void Upstream::close() {
  if (is_closed()) return;
  if (state_ < State::ready) backend_.on_open_ended();
  state_ = State::closed;
  shared_ = false;
  close_socket();
  backend_.stats().connections.add(-1);
  report_lost_calls();
  batch_ = captured_ = std::string{};
}

void Upstream::report_lost_calls() {
  std::map<Forwarder*, LostCalls> losses;
  if (owner_ != nullptr) losses[std::exchange(owner_, nullptr)].was_reserved = reserved_;
  if (framer_.in_reply() && !is_unasked_ && !is_captured_ && !calls_.empty()) {
    losses[calls_.front().client].reply_cut_short = true;
  }
  for (const Call& call : calls_) {
    if (call.expect == Expect::late_deletion) pool_.late_deletions().on_lost();
    LostCalls& lost = losses[call.client];
    if (call.saved_size > 0) {
      lost.resendable += saved_.take(call.saved_size);
      ++lost.resendable_count;
    } else if (call.expect != Expect::answer) {
      // Replies keep their order, so the reads before a write share its fate.
      lost.unknown_count += std::exchange(lost.resendable_count, 0) + 1;
      lost.resendable.clear();
    }
  }
  calls_.clear();
  losses.erase(nullptr);
  for (auto& [client, lost] : losses) client->on_lost(std::move(lost));
}

}  // namespace precog::proxy
