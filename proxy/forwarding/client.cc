#include "proxy/forwarding/client.h"

#include <utility>

namespace precog::proxy {
namespace {

// Past this, reading waits for the server, and TCP slows the client down.
constexpr std::size_t read_ahead = 64 * 1024UL;
// A hang-up is seen only behind all that the client has sent.
constexpr std::size_t read_ahead_while_held = 16 << 20;
constexpr Duration longest_unread = 60s;
// Workers block for a few seconds at a time. A call that blocks for longer may never end.
constexpr Duration longest_block_at_finish = 5s;
constexpr Duration longest_linger = 2s;

}  // namespace

Client::Client(std::shared_ptr<Backend> backend, Descriptor socket, std::unique_ptr<TlsSession> tls,
               std::size_t backlog_limit, std::function<void(Client&)> on_closed)
    : Socket{backend->loop(), std::move(socket), std::move(tls)},
      backend_{std::move(backend)},
      on_closed_{std::move(on_closed)},
      backlog_limit_{backlog_limit},
      session_{std::in_place, *backend_, *this, backlog_},
      last_progress_{loop().now()} {
  backend_->stats().clients.add();
  backend_->stats().accepted_clients.add();
}

void Client::on_ready() {
  if (is_closed_) return;
  if (flush()) last_progress_ = loop().now();
  if (!session_) return linger();

  if (peer_closed_) session_->on_hang_up();
  session_->begin_turn();
  handle_backlog();
  read_requests();
  session_->end_turn(!backlog_.empty() || readable_);

  if (backlog_.size() > backlog_limit_ && unsent() > 0) return drop();
  const bool is_leaving = input_ended() || (finishing_since_ && !wants_input());
  const bool is_overdue =
      finishing_since_ && loop().now() - *finishing_since_ > longest_block_at_finish;
  if (is_leaving && (input_ended() || is_overdue || session_->is_raw())) session_->end_blocking();
  if (!session_->has_ended() && !(is_leaving && is_done())) return;
  session_.reset();
  backlog_.clear();
  last_progress_ = loop().now();
  linger();
}

void Client::handle_backlog() {
  while (!backlog_.empty()) {
    const std::string_view input = backlog_.front();
    const std::size_t handled = session_->handle(input);
    backlog_.discard(handled);
    if (handled < input.size() && !(session_->needs_more_input() && backlog_.extend_front())) break;
  }
}

// It reads once, so that a flood cannot hold up the other clients.
void Client::read_requests() {
  if (!readable_ || !wants_input()) return;
  std::string_view input =
      read(session_->is_guest() ? RequestReader::longest_guest_request : SIZE_MAX);
  if (backlog_.empty()) {
    input.remove_prefix(session_->handle(input));
    // In one chunk, because the session goes on reading it from where it stopped.
    backlog_.prepend(input);
  } else if (!input.empty()) {
    backlog_.append(input);
    handle_backlog();
  }
  if (readable_) schedule();
}

bool Client::wants_input() const {
  if (session_->has_ended()) return false;
  const bool is_starved = backlog_.empty() || session_->needs_more_input();
  if (finishing_since_) {
    return is_starved && (session_->is_inside_request() || session_->is_inside_transaction());
  }
  if (session_->is_guest()) return is_starved;
  // A client may be unable to read until it has written its whole pipeline.
  const std::size_t enough = session_->is_held() ? read_ahead_while_held : read_ahead;
  return is_starved || backlog_.size() < enough || unsent() > 0 || peer_closed_;
}

bool Client::is_done() const {
  return session_->is_idle() && (backlog_.empty() || session_->needs_more_input());
}

// Closing a socket that has unread input resets it, which can destroy replies still on their way.
void Client::linger() {
  read();
  if (readable_) schedule();
  if (unsent() > 0) return;
  shut_output();
  if (input_ended()) close();
}

void Client::finish() {
  finishing_since_ = loop().now();
  schedule();
}

void Client::tick() {
  if (is_closed_) return;
  if (finishing_since_) schedule();
  const Duration waited = loop().now() - last_progress_;
  if (unsent() > 0) {
    // A subscriber may be as slow as the server's own limits allow.
    if (waited > longest_unread && !(session_ && session_->is_raw())) drop();
  } else if (session_) {
    last_progress_ = loop().now();
  } else if (waited > (finishing_since_ ? longest_linger / 10 : longest_linger)) {
    close();
  }
}

void Client::drop() {
  if (is_closed_) return;
  backend_->stats().dropped_clients.add();
  close();
}

void Client::close() {
  is_closed_ = true;
  session_.reset();
  backlog_.clear();
  close_socket();
  backend_->stats().clients.add(-1);
  on_closed_(*this);
}

}  // namespace precog::proxy
