#include "agent/sampling/persistent_connection.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"

namespace precog::agent {
namespace {

using ErrorKind = ConnectionError::Kind;

constexpr Duration connect_timeout = 2s;
constexpr Duration resolution_lifetime = 1s;
// A refused attempt costs the server nothing and the shard stays cut until one succeeds, so the
// wait is short. It grows with the outage, which it lengthens by 2% at most.
constexpr Duration first_wait_when_refused = 50ms;
constexpr Duration last_wait_when_refused = 500ms;
constexpr int outage_per_wait = 50;
// A server that keeps closing connections sooner than this gets one new connection in each such
// time.
constexpr Duration brief_connection = 1s;
constexpr int brief_connections_to_slow_down = 4;
// A dying server closes a fresh connection or two; a proxy with no backend closes them all.
constexpr int unanswered_closes_to_report = 3;

// These keep one server from taking the loop's time. A real one sends some 50 KB a second.
constexpr std::size_t most_bytes_per_second = 4 << 20;
constexpr Duration longest_reply_time = 2s;
constexpr Duration wait_after_protocol_error = 1s;

}  // namespace

models::ConnectionStatus status_of(const ConnectionError& error) {
  using enum ConnectionError::Kind;
  using Status = models::ConnectionStatus::Kind;
  switch (error.kind()) {
    case dns: return {Status::dns, error.what()};
    case refused: return {Status::refused, error.what()};
    case unreachable: return {Status::unreachable, error.what()};
    case closed: return {Status::dropped, "the server closes each connection unanswered"};
    case full: return {Status::full, error.what()};
    case tls: return {Status::tls, error.what()};
    case auth: return {Status::auth, error.what()};
    case protocol: return {Status::protocol, error.what()};
    case local: break;
  }
  return {Status::local, error.what()};
}

void PersistentConnection::maintain(Instant now, bool may_connect) {
  may_connect_ = may_connect;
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

void PersistentConnection::abandon() {
  const Callback on_lost = handlers_.empty() ? nullptr : std::move(handlers_.front().on_lost);
  close();
  if (on_lost) on_lost();
}

void PersistentConnection::restart(Instant at, const PersistentConnection* like) {
  close();
  retry_at_ = at;
  resolution_ = like != nullptr ? like->resolution_ : Resolution{};
  if (like == nullptr) return;
  resolved_at_ = like->resolved_at_;
  addresses_ = like->addresses_;
}

void PersistentConnection::take_over(PersistentConnection& other) try {
  auto connection = std::move(other.connection_);
  other.close();
  close();
  has_replied_ = true;
  adopt(std::move(connection), clock_now());
} catch (const ConnectionError& error) {
  fail(error);
}

void PersistentConnection::queue(std::initializer_list<std::string_view> command,
                                 ReplyHandler handler, Callback on_lost) {
  if (handlers_.empty()) progress_at_ = clock_now();
  connection_->queue(command);
  handlers_.push_back({std::move(handler), std::move(on_lost)});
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
  if (!may_connect_) return;
  try {
    if (!resolution_.valid()) {
      resolution_ = resolve(settings_.address.endpoint);
      resolved_at_ = now;
    }
    if (resolution_.wait_for(0s) != std::future_status::ready) return;
    const auto& peers = resolution_.get();
    adopt(std::make_unique<Connection>(settings_, addresses_.current(peers)), now);
    password_ = password_of(settings_);
  } catch (const ConnectionError& error) {
    fail(error);
  }
}

void PersistentConnection::adopt(std::unique_ptr<Connection> connection, Instant now) {
  connection_ = std::move(connection);
  asio::error_code error;
  socket_.assign(connection_->fd(), error);
  if (error) throw ConnectionError{ErrorKind::local, error.message()};
  opened_at_ = progress_at_ = now;
  watch();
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
    const bool was_ready = ready();
    connection_->advance();
    if (!was_ready && ready()) {
      on_open_();
      flush();
    }
    if (const auto bytes = connection_->bytes_received() - before;
        bytes > 0 && !handlers_.empty()) {
      enforce_limits(bytes, clock_now());
    }
    while (const auto reply = connection_->take_reply()) {
      reply_time_.reset();
      if (handlers_.empty()) throw ConnectionError{ErrorKind::protocol, "the server spoke unasked"};
      const ReplyHandler handler = std::move(handlers_.front().on_reply);
      handlers_.pop_front();
      if (!std::exchange(has_replied_, true)) {
        backoff_.reset();
        failing_since_.reset();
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
  if (was_working && kind == ErrorKind::closed) {
    abandon();
    brief_connections_ = now - opened_at_ < brief_connection ? brief_connections_ + 1 : 0;
    retry_at_ = brief_connections_ < brief_connections_to_slow_down ? now : now + brief_connection;
    if (now >= retry_at_) connect(now);
    return;
  }
  close();
  if (kind == ErrorKind::auth && password_ != password_of(settings_)) {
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
  failing_since_ = failing_since_.value_or(now);
  retry_at_ = now + backoff_.next();
  if (kind == ErrorKind::refused) {
    brief_connections_ = 0;
    const Duration wait = (now - *failing_since_) / outage_per_wait;
    retry_at_ = std::min(retry_at_,
                         now + std::clamp(wait, first_wait_when_refused, last_wait_when_refused));
  }
  if (kind == ErrorKind::protocol) retry_at_ = now + wait_after_protocol_error;
  const bool only_hung_up =
      kind == ErrorKind::closed || (kind == ErrorKind::full && settings_.address.tls);
  if (!only_hung_up || ++unanswered_closes_ >= unanswered_closes_to_report) on_failure_(error);
}

}  // namespace precog::agent
