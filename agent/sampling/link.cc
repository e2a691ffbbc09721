#include "agent/sampling/link.h"

#include <utility>

namespace precog::agent {
namespace {

using Kind = ConnectionError::Kind;

constexpr Duration connect_timeout = 2s;
constexpr Duration resolution_lifetime = 1s;
// A refused attempt costs the server nothing, and a cut stands until one succeeds.
constexpr Duration longest_wait_when_refused = 50ms;
// A dying server closes a fresh connection or two; a proxy with no backend closes them all.
constexpr int bare_closes_to_report = 3;

}  // namespace

void Link::maintain(Instant now) {
  const bool was_held_up = now - std::exchange(maintained_at_, now) > connect_timeout / 4;
  if (!connection_) {
    if (now >= retry_at_) connect(now);
  } else if (!ready()) {
    if (was_held_up) progress_at_ = now;
    if (now - progress_at_ > connect_timeout) fail({Kind::unreachable, "no answer in time"});
  }
}

void Link::close() {
  if (socket_.is_open()) socket_.release();
  connection_.reset();
  handlers_.clear();
  ++generation_;
  awaits_input_ = awaits_room_ = proven_ = false;
}

void Link::queue(std::initializer_list<std::string_view> command, ReplyHandler handler) {
  if (handlers_.empty()) progress_at_ = clock_now();
  connection_->queue(command);
  handlers_.push_back(std::move(handler));
}

void Link::flush() {
  try {
    connection_->flush();
    watch();
  } catch (const ConnectionError&) {
    // Reading finds the same failure, or the server's reason for it, outside the caller's stack.
    watch();
  }
}

std::optional<Instant> Link::waiting_since() const {
  return handlers_.empty() ? std::nullopt : std::optional{progress_at_};
}

void Link::connect(Instant now) {
  try {
    if (!resolution_.valid()) {
      resolution_ = resolve(target_.settings.address.endpoint);
      resolved_at_ = now;
    }
    if (resolution_.wait_for(0s) != std::future_status::ready) return;
    const auto& peers = resolution_.get();
    connection_ = std::make_unique<Connection>(target_.settings, peers[peer_ % peers.size()]);
    asio::error_code error;
    socket_.assign(connection_->fd(), error);
    if (error) throw ConnectionError{Kind::local, error.message()};
    progress_at_ = now;
    watch();
  } catch (const ConnectionError& error) {
    fail(error);
  }
}

void Link::watch() {
  wait(asio::posix::descriptor_base::wait_read, awaits_input_);
  if (connection_->wants_to_write()) wait(asio::posix::descriptor_base::wait_write, awaits_room_);
}

void Link::wait(asio::posix::descriptor_base::wait_type type, bool& waiting) {
  if (std::exchange(waiting, true)) return;
  socket_.async_wait(
      type, lifetime_.guard([this, &waiting, generation = generation_](asio::error_code error) {
        if (error == asio::error::operation_aborted || generation != generation_) return;
        waiting = false;
        pump();
      }));
}

void Link::pump() {
  const auto generation = generation_;
  try {
    connection_->advance();
    while (const auto reply = connection_->take_reply()) {
      if (handlers_.empty()) throw ConnectionError{Kind::protocol, "the server spoke unasked"};
      const ReplyHandler handler = std::move(handlers_.front());
      handlers_.pop_front();
      if (!std::exchange(proven_, true)) {
        backoff_.reset();
        peers_failed_ = bare_closes_ = 0;
        round_error_.reset();
      }
      if (!handlers_.empty()) progress_at_ = clock_now();
      handler(*reply);
      if (generation != generation_) return;
    }
    watch();
  } catch (const ConnectionError& error) {
    fail(error);
  }
}

void Link::fail(const ConnectionError& error) {
  const Kind kind = error.kind();
  const bool was_working = proven_;
  const Instant now = clock_now();
  close();
  if (was_working && kind == Kind::closed) {
    connect(now);
    return;
  }
  // One address of a name may be of no use here, such as IPv6 in a container, and that must not
  // hide what the others said.
  if (!round_error_ || kind != Kind::local) round_error_ = error;
  if (kind == Kind::refused || kind == Kind::unreachable || kind == Kind::local) {
    ++peer_;
    if (resolution_.valid() && ++peers_failed_ < resolution_.get().size()) {
      connect(now);
      return;
    }
  }
  peers_failed_ = 0;
  give_up_round(*std::exchange(round_error_, std::nullopt), now);
}

void Link::give_up_round(const ConnectionError& error, Instant now) {
  const Kind kind = error.kind();
  if (kind == Kind::dns || now - resolved_at_ > resolution_lifetime) resolution_ = {};
  const Duration pause = backoff_.next();
  retry_at_ = now + (kind == Kind::refused ? std::min(pause, longest_wait_when_refused) : pause);
  if (kind == Kind::auth) target_.reload_password();
  if (kind != Kind::closed || ++bare_closes_ >= bare_closes_to_report) on_failure_(error);
}

}  // namespace precog::agent
