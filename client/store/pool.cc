#include "client/store/pool.h"

#include <algorithm>

#include "common/clock.h"

namespace precog::client {
namespace {

// After this long the fault may be the socket's own, and only a new one can show that.
constexpr Duration longest_debt = 1s;
// In bytes. A new connection costs later calls less than the rest of a reply that is this long.
constexpr std::size_t largest_debt = 1 << 20;
constexpr Duration growth_pause = 500ms;

template <typename Links>
auto take(Links& links, const typename Links::iterator& position) {
  auto link = std::move(*position);
  links.erase(position);
  return link;
}

}  // namespace

Pool::Lease::Lease(Pool& pool, const Request& request) : pool_{pool}, request_{request} {
  pool_.acquire(*this);
}

Pool::Lease::~Lease() {
  if (placed_) pool_.give_back(*this);
}

Pool::Pool(ConnectionSettings settings, int size)
    : settings_{std::move(settings)}, size_{size}, limiter_{size} {}

void Pool::acquire(Lease& lease) {
  const routing::TimeBudget& budget = lease.request_.budget;
  std::unique_lock lock{mutex_};
  const auto now = clock_now();
  const bool only_if_idle = lease.request_.only_if_idle;
  if (waiters_.empty() && !(only_if_idle && idle_.empty()) && try_to_place(lease, now)) return;
  if (only_if_idle) {
    lease.refusal = Reason::queue;
    return;
  }
  if (open_links() == 0 && !lease.request_.may_connect) {
    lease.refusal = Reason::connection;
    return;
  }

  const auto turn = lease.turn_ = std::make_shared<std::condition_variable>();
  const auto position = waiters_.insert(waiters_.end(), &lease);
  serve_waiters(lock, now);
  const Instant give_up = limiter_.patience(budget, lease.request_.has_way_out, now);
  if (turn->wait_until(lock, give_up, [&] { return !lease.turn_; })) return;
  waiters_.erase(position);
  lease.turn_ = nullptr;
  lease.refusal = Reason::queue;
  limiter_.note_refusal(budget, clock_now());
}

void Pool::give_back(Lease& lease) {
  const auto now = clock_now();
  std::unique_lock lock{mutex_};
  --leased_;
  if (!lease.request_.blocks) {
    --in_flight_;
    if (lease.sent_at) {
      limiter_.note_latency(lease.request_.budget, lease.in_flight_, now - *lease.sent_at, now);
    }
  }
  if (lease.link && lease.link->owed == 0) {
    lease.link->returned_at = now;
    idle_.push_back(std::move(lease.link));
  } else if (lease.link &&
             lease.link->connection.bytes_received() - lease.link->owed_from <= largest_debt) {
    if (lease.sent_at) lease.link->returned_at = now;  // An old debt stays old.
    owing_.push_back(std::move(lease.link));
  }
  serve_waiters(lock, now);
}

// Returns whether the call has its answer: a place, or a refusal.
bool Pool::try_to_place(Lease& lease, Instant now) {
  const Request& request = lease.request_;
  if (!request.blocks && in_flight_ >= limiter_.limit()) return false;
  if (!limiter_.worth_sending(request.budget, request.has_way_out, in_flight_, now)) {
    lease.refusal = Reason::queue;
  } else if (find_link(lease, now)) {
    lease.placed_ = true;
    ++leased_;
    if (!request.blocks) lease.in_flight_ = ++in_flight_;
  } else {
    return false;
  }
  limiter_.note_wait(request.budget, now);
  return true;
}

bool Pool::find_link(Lease& lease, Instant now) {
  if (!idle_.empty()) {
    lease.link = take(idle_, idle_.end() - 1);
    return true;
  }
  const auto paying =
      std::ranges::find_if(owing_, [](const auto& link) { return link->connection.has_input(); });
  if (paying != owing_.end()) {
    lease.link = take(owing_, paying);
    return true;
  }
  const bool may_connect = lease.request_.may_connect && (now >= grows_from_ || open_links() == 0);
  if (may_connect && open_links() < size_) return true;
  if (owing_.empty()) return false;

  lease.link = take(owing_, owing_.begin());
  // A server that has paused its writes still serves reads, but not behind a write.
  const bool stuck = now - lease.link->returned_at > longest_debt ||
                     (lease.link->owes_write && !lease.request_.writes);
  if (stuck && may_connect) lease.link.reset();
  return true;
}

void Pool::serve_waiters(std::unique_lock<std::mutex>& lock, Instant now) {
  while (!waiters_.empty() && try_to_place(*waiters_.front(), now)) {
    const auto turn = std::move(waiters_.front()->turn_);
    waiters_.pop_front();
    // Unlocked, or the thread would wake only to wait again.
    lock.unlock();
    turn->notify_one();
    lock.lock();
  }
}

void Pool::release_waiters() {
  const std::lock_guard lock{mutex_};
  for (Lease* lease : waiters_) {
    lease->refusal = Reason::cut;
    std::exchange(lease->turn_, nullptr)->notify_one();
  }
  waiters_.clear();
}

bool Pool::stop_growing() {
  const std::lock_guard lock{mutex_};
  grows_from_ = clock_now() + growth_pause;
  return open_links() > 1;
}

}  // namespace precog::client
