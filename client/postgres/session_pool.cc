#include "client/postgres/session_pool.h"

#include "common/clock.h"
#include "common/text.h"

namespace precog::client {
namespace {

constexpr Duration clock_offset_lifetime = 10s;
// NTP changes a clock's rate by at most 0.05%, and there are two clocks.
constexpr double largest_drift = 0.001;

}  // namespace

SessionPool::Loan::Loan(SessionPool& pool, Instant deadline)
    : pool_{pool}, slot_{pool.take(deadline)} {
  if (slot_.session && slot_.session->reusable()) return;
  slot_ = {};
  try {
    slot_.session = std::make_unique<PostgresSession>(pool.address_, deadline);
  } catch (...) {
    pool.give_back({});
    throw;
  }
}

SessionPool::Loan::~Loan() { pool_.give_back(closes_ ? Slot{} : std::move(slot_)); }

Duration SessionPool::Loan::clock_offset(Instant deadline) {
  if (slot_.measured_at < clock_now() - clock_offset_lifetime) {
    const auto rows = session().query(
        "SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::bigint::text", {}, deadline);
    const std::chrono::microseconds server_time{
        parse_number<std::int64_t>(rows.at(0).at(0).value()).value()};
    // The server read its clock before this moment, so the offset is never too large.
    slot_.measured_at = clock_now();
    slot_.clock_offset = server_time - slot_.measured_at.time_since_epoch();
  }
  return slot_.clock_offset - scaled(clock_now() - slot_.measured_at, largest_drift);
}

SessionPool::Slot SessionPool::take(Instant deadline) {
  std::unique_lock lock{mutex_};
  if (!returned_.wait_until(lock, deadline, [&] { return !free_.empty(); }))
    throw PostgresSession::NotRun{"no connection to PostgreSQL was free in time"};
  Slot slot = std::move(free_.back());
  free_.pop_back();
  return slot;
}

void SessionPool::give_back(Slot slot) {
  const std::lock_guard lock{mutex_};
  free_.push_back(std::move(slot));
  returned_.notify_one();
}

}  // namespace precog::client
