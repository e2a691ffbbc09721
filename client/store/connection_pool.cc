#include "client/store/connection_pool.h"

#include <algorithm>

#include "common/clock.h"

namespace precog::client {
namespace {

// An abandoned connection that is silent for this long may itself be at fault, so it is replaced.
constexpr Duration longest_silence = 1s;
// In bytes. Past this, reconnecting costs less than reading the rest of an abandoned reply.
constexpr std::size_t largest_discard = 1 << 20;
constexpr Duration growth_pause = 500ms;

template <typename Connections>
auto take(Connections& connections, const typename Connections::iterator& position) {
  auto connection = std::move(*position);
  connections.erase(position);
  return connection;
}

}  // namespace

ConnectionPool::Lease::Lease(ConnectionPool& pool, const Request& request)
    : pool_{pool}, request_{request} {
  pool_.acquire(*this);
}

ConnectionPool::Lease::~Lease() {
  if (granted_) pool_.release(*this);
}

ConnectionPool::ConnectionPool(ConnectionSettings settings, int size)
    : settings_{std::move(settings)}, size_{size}, limiter_{size} {}

void ConnectionPool::acquire(Lease& lease) {
  const routing::TimeBudget& budget = lease.request_.budget;
  std::unique_lock lock{mutex_};
  const auto now = clock_now();
  const Request& request = lease.request_;
  const bool only_if_idle = request.only_if_idle;
  const bool has_turn = waiters_.empty() || request.goes_first;
  if (has_turn && !(only_if_idle && idle_.empty()) && try_to_grant(lease, now)) return;
  if (only_if_idle) {
    lease.refusal = Reason::queue;
    return;
  }
  if (open_connections() == 0 && !request.may_connect && !request.ask_again_at) {
    lease.refusal = Reason::connection;
    return;
  }

  const auto wakeup = lease.wakeup_ = std::make_shared<std::condition_variable>();
  const auto position = waiters_.insert(has_turn ? waiters_.begin() : waiters_.end(), &lease);
  serve_waiters(lock, now);
  const Instant give_up = limiter_.queue_deadline(budget, request.optional, now);
  const Instant until = std::min(give_up, request.ask_again_at.value_or(give_up));
  if (wakeup->wait_until(lock, until, [&] { return !lease.wakeup_; })) return;
  waiters_.erase(position);
  lease.wakeup_ = nullptr;
  lease.refusal = until < give_up ? Reason::connection : Reason::queue;
  if (lease.refusal == Reason::queue) limiter_.note_refusal(budget, clock_now());
  serve_waiters(lock, clock_now());  // The next in line may be allowed to connect.
}

void ConnectionPool::release(Lease& lease) {
  const auto now = clock_now();
  std::unique_lock lock{mutex_};
  --leased_;
  if (!lease.request_.blocks) {
    --in_flight_;
    if (lease.sent_at) {
      limiter_.note_latency(lease.request_.budget, lease.in_flight_, now - *lease.sent_at, now);
    }
  }
  if (lease.connection && !lease.connection->has_pending_replies()) {
    lease.connection->returned_at = now;
    idle_.push_back(std::move(lease.connection));
  } else if (lease.connection && lease.connection->reply_bytes() <= largest_discard) {
    // Do not restart the stuck-connection timer unless this call sent something.
    if (lease.sent_at) lease.connection->returned_at = now;
    abandoned_.push_back(std::move(lease.connection));
  }
  serve_waiters(lock, now);
}

// Returns whether the lease was granted or refused. Otherwise it must wait.
bool ConnectionPool::try_to_grant(Lease& lease, Instant now) {
  const Request& request = lease.request_;
  if (!request.blocks && in_flight_ >= limiter_.limit()) return false;
  if (!limiter_.worth_sending(request.budget, request.optional, in_flight_, now)) {
    lease.refusal = Reason::queue;
  } else if (find_connection(lease, now)) {
    lease.granted_ = true;
    ++leased_;
    if (!request.blocks) lease.in_flight_ = ++in_flight_;
  } else {
    return false;
  }
  limiter_.note_wait(request.budget, now);
  return true;
}

bool ConnectionPool::find_connection(Lease& lease, Instant now) {
  if (!idle_.empty()) {
    lease.connection = take(idle_, idle_.end() - 1);
    return true;
  }
  const auto answering = std::ranges::find_if(
      abandoned_, [](const auto& connection) { return connection->socket().has_input(); });
  if (answering != abandoned_.end()) {
    lease.connection = take(abandoned_, answering);
    return true;
  }
  const bool may_connect =
      lease.request_.may_connect && (now >= grows_from_ || open_connections() == 0);
  if (may_connect && open_connections() < size_) return true;
  if (abandoned_.empty()) return false;

  lease.connection = take(abandoned_, abandoned_.begin());
  // A server that has paused its writes still serves reads, but not behind a write.
  const bool stuck = now - lease.connection->returned_at > longest_silence ||
                     (lease.connection->sent_write() && !lease.request_.writes);
  if (stuck && may_connect) lease.connection.reset();
  return true;
}

void ConnectionPool::serve_waiters(std::unique_lock<std::mutex>& lock, Instant now) {
  while (!waiters_.empty() && try_to_grant(*waiters_.front(), now)) {
    const auto wakeup = std::move(waiters_.front()->wakeup_);
    waiters_.pop_front();
    // Notify without the lock, or the thread would wake only to wait for it.
    lock.unlock();
    wakeup->notify_one();
    lock.lock();
  }
}

void ConnectionPool::release_waiters() {
  const std::lock_guard lock{mutex_};
  for (Lease* lease : waiters_) {
    lease->refusal = Reason::cut;
    std::exchange(lease->wakeup_, nullptr)->notify_one();
  }
  waiters_.clear();
}

bool ConnectionPool::stop_growing() {
  const std::lock_guard lock{mutex_};
  grows_from_ = clock_now() + growth_pause;
  return open_connections() > 1;
}

}  // namespace precog::client
