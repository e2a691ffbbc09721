#include "client/store/fallback_budget.h"

#include "common/clock.h"

namespace precog::client {

Result FallbackBudget::run(Result::Source source, Instant deadline,
                           const std::function<Reply()>& read) {
  const auto now = clock_now();
  Result result{.reason = Reason::second_store};
  std::unique_lock lock{mutex_};
  if (now >= deadline ||
      !freed_.wait_until(lock, now + (deadline - now) / 2, [&] { return free_ > 0; })) {
    result.detail = "the fallback had no place free in time";
    return result;
  }
  --free_;
  lock.unlock();
  try {
    result = {.status = Result::Status::ok, .source = source, .reply = read()};
    if (result.reply.type == Reply::Type::nil) result.status = Result::Status::no_such_key;
    if (result.reply.is_error()) result.status = Result::Status::error;
  } catch (const std::exception& error) {
    result = {.reason = Reason::second_store, .detail = error.what()};
  } catch (...) {
    result = {.reason = Reason::second_store, .detail = "the fallback failed"};
  }
  lock.lock();
  ++free_;
  freed_.notify_one();
  return result;
}

}  // namespace precog::client
