#include "client/cache/delete_queue.h"

#include <array>
#include <random>
#include <ranges>

#include "common/backoff.h"
#include "common/clock.h"
#include "common/stoppable_sleep.h"
#include "common/text.h"

namespace precog::client {
namespace {

constexpr std::size_t largest_queue = 32U << 20;  // In bytes.
constexpr std::size_t entry_overhead = 160;
// A caller does not wait for a server that has deleted nothing for this long.
constexpr Duration caller_patience = 100ms;
// A connection is closed when it has been idle, or its server silent, for this long.
constexpr Duration connection_patience = 5s;
constexpr Duration connect_timeout = 1s;
// How soon a failover is noticed while the old primary is silent.
constexpr Duration failover_check_interval = 10ms;

std::size_t bytes_for(std::string_view key, std::string_view routing_key) {
  return key.size() + routing_key.size() + entry_overhead;
}

}  // namespace

DeleteQueue::DeleteQueue(std::shared_ptr<Server> server, Reroute reroute)
    : server_{std::move(server)},
      reroute_{std::move(reroute)},
      thread_{std::bind_front(&DeleteQueue::run, this)} {}

bool DeleteQueue::add(std::string_view key, std::string_view routing_key, Delivery delivery) {
  const std::lock_guard lock{mutex_};
  const Instant now = clock_now();
  auto entry = entries_.find(key);
  if (entry == entries_.end()) {
    if (bytes_ + bytes_for(key, routing_key) > largest_queue) return false;
    if (entries_.empty()) {
      // What the server did with earlier keys may be long out of date.
      progress_at_ = now;
      rejecting_ = absent_ = false;
    }
    entry =
        entries_.emplace(key, Entry{.routing_key = std::string{routing_key}, .delivery = delivery})
            .first;
    bytes_ += bytes_for(key, routing_key);
    unsent_.push_back(entry);
    wakeup_.raise();
  }
  if (entry->second.cancelled || delivery == Delivery::until_confirmed)
    entry->second.delivery = delivery;
  entry->second.added_at = now;
  entry->second.cancelled = false;
  entry->second.added_since_sent = true;
  return true;
}

void DeleteQueue::cancel(std::string_view key, Instant when) {
  const std::lock_guard lock{mutex_};
  const auto entry = entries_.find(key);
  if (entry != entries_.end() && entry->second.added_at < when) entry->second.cancelled = true;
}

bool DeleteQueue::contains(std::string_view key) const {
  if (empty()) return false;
  const std::lock_guard lock{mutex_};
  const auto entry = entries_.find(key);
  return entry != entries_.end() && !entry->second.cancelled;
}

void DeleteQueue::wait_for(std::string_view key, Instant deadline) const {
  std::unique_lock lock{mutex_};
  while (server_ && entries_.contains(key) && !rejecting_ && !absent_) {
    const Instant until = std::min(deadline, progress_at_ + caller_patience);
    if (clock_now() >= until) return;
    changed_.wait_until(lock, until);
  }
}

void DeleteQueue::drain(Instant deadline) const {
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, deadline, [&] { return entries_.empty() || absent_; });
}

void DeleteQueue::stop() { thread_ = {}; }

void DeleteQueue::run(const std::stop_token& stop) {
  const std::stop_callback wake{stop, [&] { wakeup_.raise(); }};
  // Other processes can read the old values from the moment that a stalled server wakes.
  Backoff after_stall{1ms, 20ms, std::random_device{}()};
  Backoff after_refusal{1ms, 250ms, std::random_device{}()};
  while (true) {
    wakeup_.clear();
    if (stop.stop_requested()) return;
    if (empty()) {
      if (!await_readable(wakeup_.fd(), clock_now() + connection_patience)) connection_.reset();
      after_stall.reset();
      after_refusal.reset();
    } else if (const Progress progress = exchange(); progress != Progress::going) {
      offer_unsent();
      sleep_unless_stopped(stop,
                           (progress == Progress::stalled ? after_stall : after_refusal).next());
    }
  }
}

// Sends what is new, and takes a reply if one comes soon.
DeleteQueue::Progress DeleteQueue::exchange() try {
  if (!server_ || server_->deposed()) {
    start_over();
    return Progress::stalled;
  }
  if (sent_.empty()) {
    connect();
    heard_at_ = clock_now();
  }
  send_unsent();
  if (sent_.empty()) return empty() ? Progress::going : Progress::stalled;
  const Instant now = clock_now();
  const auto reply = connection_->socket().receive(now + failover_check_interval, wakeup_.fd());
  if (reply) {
    const Progress progress = take_reply(*reply);
    if (!sent_.empty()) return Progress::going;
    // The address may lead to another server by now, or the password may have changed.
    if (progress == Progress::refused) connection_.reset();
    return progress;
  }
  if (now - heard_at_ > connection_patience) start_over();
  return Progress::going;
} catch (const ConnectionError& error) {
  start_over();
  const std::lock_guard lock{mutex_};
  absent_ = error.kind() == ConnectionError::Kind::refused;
  changed_.notify_all();
  return error.kind() == ConnectionError::Kind::unreachable ? Progress::stalled : Progress::refused;
}

// One of the pool's connections is best, because a stalled server accepts no login.
void DeleteQueue::connect() {
  if (connection_ && !connection_->socket().has_input()) return;
  const Instant now = clock_now();
  connection_ = std::move(ConnectionPool::Lease{
      server_->pool(),
      {.budget = {now, now + connect_timeout},
       .writes = true,
       .only_if_idle = true}}.connection);
  if (connection_ && !connection_->has_pending_replies()) return;
  connection_ =
      std::make_unique<PooledConnection>(server_->pool().settings(), now + connect_timeout, -1);
}

// A server that rejects deletes is tried with one at a time.
void DeleteQueue::send_unsent() {
  const bool loses_writes = server_->loses_writes();
  const std::lock_guard lock{mutex_};
  absent_ = false;
  for (auto left = unsent_.size(); left > 0 && (!rejecting_ || sent_.empty()); --left) {
    const auto entry = unsent_.front();
    unsent_.pop_front();
    if (entry->second.cancelled) {
      erase(entry);
      continue;
    }
    if (loses_writes && entry->second.delivery == Delivery::at_most_once) {
      unsent_.push_back(entry);  // Its one chance is kept for the new primary.
      continue;
    }
    entry->second.added_since_sent = false;
    sent_.push_back(entry);
    connection_->socket().queue(std::array<std::string_view, 2>{"DEL", entry->first});
  }
}

// The reply is for the oldest key that was sent.
DeleteQueue::Progress DeleteQueue::take_reply(const Reply& reply) {
  const auto entry = sent_.front();
  sent_.pop_front();
  const auto error = reply.is_error() ? split_once(reply.text, ' ').first : "";
  const bool redirected = error == "MOVED" || error == "ASK";
  std::unique_lock lock{mutex_};
  const Delivery delivery = entry->second.delivery;
  lock.unlock();
  // What a deposed primary deletes lives on in its successor.
  const bool done =
      redirected
          ? reroute_(entry->first, entry->second.routing_key, delivery, server_.get(), true)
          : !reply.is_error() && (delivery == Delivery::at_most_once || !server_->loses_writes());
  heard_at_ = clock_now();
  lock.lock();
  rejecting_ = !done;
  if (done) progress_at_ = heard_at_;
  if (done && !entry->second.added_since_sent) {
    erase(entry);
  } else {
    unsent_.push_back(entry);
    changed_.notify_all();
  }
  if (done) return Progress::going;
  const bool needs_change = error == "READONLY" || error == "NOPERM" || error == "ERR";
  return needs_change ? Progress::refused : Progress::stalled;
}

void DeleteQueue::start_over() {
  connection_.reset();
  const std::lock_guard lock{mutex_};
  for (const auto entry : std::exchange(sent_, {}) | std::views::reverse) {
    if (entry->second.delivery == Delivery::at_most_once && !entry->second.added_since_sent) {
      erase(entry);
    } else {
      unsent_.push_front(entry);
    }
  }
}

// Stops at the first key that stays, which goes to the back. So a long queue costs little to retry.
void DeleteQueue::offer_unsent() {
  std::unique_lock lock{mutex_};
  for (bool moved = true; moved && !unsent_.empty();) {
    const auto entry = unsent_.front();
    unsent_.pop_front();
    entry->second.added_since_sent = false;
    moved = entry->second.cancelled;
    const Delivery delivery = entry->second.delivery;
    lock.unlock();
    moved =
        moved || reroute_(entry->first, entry->second.routing_key, delivery, server_.get(), false);
    lock.lock();
    if (moved && !entry->second.added_since_sent) {
      erase(entry);
    } else {
      unsent_.push_back(entry);
    }
  }
}

// The lock must be held.
void DeleteQueue::erase(Entries::iterator entry) {
  bytes_ -= bytes_for(entry->first, entry->second.routing_key);
  entries_.erase(entry);
  changed_.notify_all();
}

}  // namespace precog::client
