#include "agent/sampling/persistent_connection.h"

#include <utility>

#include "common/clock.h"

namespace precog::agent {
namespace {

using ErrorKind = ConnectionError::Kind;

constexpr Duration connect_timeout = 2s;
constexpr Duration resolution_lifetime = 1s;
// Short, because a refused attempt costs the server nothing and the shard stays cut until one
// succeeds.
constexpr Duration longest_wait_when_refused = 50ms;
// A dying server closes a fresh connection or two; a proxy with no backend closes them all.
constexpr int unanswered_closes_to_report = 3;

// These keep one server from taking the loop's time. A real one sends some 50 KB a second.
constexpr std::size_t most_bytes_per_second = 4 << 20;
constexpr Duration longest_reply_time = 2s;
constexpr Duration wait_after_protocol_error = 1s;

}  // namespace

void PersistentConnection::maintain(Instant now) {
  const bool was_paused = now - std::exchange(maintained_at_, now) > connect_timeout / 4;
  if (!connection_) {
    if (now >= retry_at_) connect(now);
  } else if (!ready()) {
    if (was_paused) progress_at_ = now;
    if (now - progress_at_ > connect_timeout) fail({ErrorKind::unreachable, "no answer in time"});
  }
}

void PersistentConnection::close() {
  if (socket_.is_open()) socket_.release();
  connection_.reset();
  handlers_.clear();
  ++generation_;
  awaits_input_ = awaits_room_ = has_replied_ = false;
  reply_time_.reset();
}

void PersistentConnection::queue(std::initializer_list<std::string_view> command,
                                 ReplyHandler handler) {
  if (handlers_.empty()) progress_at_ = clock_now();
  connection_->queue(command);
  handlers_.push_back(std::move(handler));
}

void PersistentConnection::flush() {
  try {
    connection_->flush();
    watch();
  } catch (const ConnectionError&) {
    // Reading finds the same failure, or the server's reason for it, outside the caller's stack.
    watch();
  }
}

std::optional<Instant> PersistentConnection::waiting_since() const {
  return handlers_.empty() ? std::nullopt : std::optional{progress_at_};
}

void PersistentConnection::connect(Instant now) {
  try {
    if (!resolution_.valid()) {
      resolution_ = resolve(settings_.address.endpoint);
      resolved_at_ = now;
    }
    if (resolution_.wait_for(0s) != std::future_status::ready) return;
    const auto& peers = resolution_.get();
    connection_ = std::make_unique<Connection>(settings_, addresses_.current(peers));
    password_ = password_of(settings_);
    asio::error_code error;
    socket_.assign(connection_->fd(), error);
    if (error) throw ConnectionError{ErrorKind::local, error.message()};
    progress_at_ = now;
    watch();
  } catch (const ConnectionError& error) {
    fail(error);
  }
}

void PersistentConnection::watch() {
  wait(asio::posix::descriptor_base::wait_read, awaits_input_);
  if (connection_->wants_to_write()) wait(asio::posix::descriptor_base::wait_write, awaits_room_);
}

void PersistentConnection::wait(asio::posix::descriptor_base::wait_type type, bool& waiting) {
  if (std::exchange(waiting, true)) return;
  socket_.async_wait(
      type, lifetime_.guard([this, &waiting, generation = generation_](asio::error_code error) {
        if (error == asio::error::operation_aborted || generation != generation_) return;
        waiting = false;
        on_ready();
      }));
}

void PersistentConnection::on_ready() {
  const auto generation = generation_;
  try {
    const std::size_t before = connection_->bytes_received();
    connection_->advance();
    if (const auto bytes = connection_->bytes_received() - before;
        bytes > 0 && !handlers_.empty()) {
      enforce_limits(bytes, clock_now());
    }
    while (const auto reply = connection_->take_reply()) {
      reply_time_.reset();
      if (handlers_.empty()) throw ConnectionError{ErrorKind::protocol, "the server spoke unasked"};
      const ReplyHandler handler = std::move(handlers_.front());
      handlers_.pop_front();
      if (!std::exchange(has_replied_, true)) {
        backoff_.reset();
        unanswered_closes_ = 0;
        addresses_.succeed();
      }
      handler(*reply);
      if (generation != generation_) return;
    }
    watch();
  } catch (const ConnectionError& error) {
    fail(error);
  }
}

void PersistentConnection::enforce_limits(std::size_t bytes, Instant now) {
  if (second_.due(now)) bytes_this_second_ = 0;
  bytes_this_second_ += bytes;
  if (bytes_this_second_ > most_bytes_per_second) {
    throw ConnectionError{ErrorKind::protocol, "the server sends more than 4 MB a second"};
  }
  // One pause, of the server or of the agent, does not use the time up.
  const Duration gap = std::min(now - std::exchange(progress_at_, now), longest_reply_time / 2);
  reply_time_ = reply_time_ ? *reply_time_ + gap : 0us;
  if (reply_time_ > longest_reply_time) {
    throw ConnectionError{ErrorKind::protocol, "a reply takes more than 2 s to arrive"};
  }
}

void PersistentConnection::fail(const ConnectionError& error) {
  const ErrorKind kind = error.kind();
  const bool was_working = has_replied_;
  const Instant now = clock_now();
  close();
  const bool has_new_password = kind == ErrorKind::auth && password_ != password_of(settings_);
  if ((was_working && kind == ErrorKind::closed) || has_new_password) {
    connect(now);
    return;
  }
  // After a failed look-up there are no addresses to count.
  const bool resolved = kind != ErrorKind::dns && resolution_.valid();
  if (const auto reported = addresses_.fail(error, resolved ? resolution_.get().size() : 0)) {
    give_up_round(*reported, now);
  } else {
    connect(now);
  }
}

void PersistentConnection::give_up_round(const ConnectionError& error, Instant now) {
  const ErrorKind kind = error.kind();
  if (kind == ErrorKind::dns || now - resolved_at_ > resolution_lifetime) resolution_ = {};
  const Duration pause = backoff_.next();
  retry_at_ =
      now + (kind == ErrorKind::refused ? std::min(pause, longest_wait_when_refused) : pause);
  if (kind == ErrorKind::protocol) retry_at_ = now + wait_after_protocol_error;
  if (kind != ErrorKind::closed || ++unanswered_closes_ >= unanswered_closes_to_report)
    on_failure_(error);
}

}  // namespace precog::agent
