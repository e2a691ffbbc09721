#include "tools/lab/verdict_recorder.h"

#include <algorithm>
#include <format>

#include "common/clock.h"

namespace precog::lab {

VerdictRecorder::VerdictRecorder(const SubscriptionOptions& options)
    : subscription_{options, [this](const Verdict& verdict) { record(verdict); }} {}

VerdictRecorder::Change VerdictRecorder::await(const Condition& condition,
                                               std::chrono::milliseconds timeout) {
  std::unique_lock lock{mutex_};
  const bool found = changed_.wait_for(lock, timeout, [&] {
    while (awaited_ < changes_.size()) {
      if (condition(changes_[awaited_++].verdict)) return true;
    }
    return false;
  });
  if (found) return changes_[awaited_ - 1];
  std::string message = "the awaited verdict did not come, after these:";
  for (const auto& [at, verdict] : changes_) {
    message += std::format("\n{} {}", verdict.shard, summary(verdict));
  }
  throw std::runtime_error{message};
}

VerdictRecorder::Change VerdictRecorder::await(State state, std::string_view cause) {
  return await([&](const Verdict& verdict) {
    return verdict.state == state && (cause.empty() || verdict.cause == cause);
  });
}

std::vector<VerdictRecorder::Change> VerdictRecorder::changes() const {
  const std::lock_guard lock{mutex_};
  return changes_;
}

void VerdictRecorder::record(const Verdict& verdict) {
  const auto now = clock_now();
  const std::lock_guard lock{mutex_};
  const auto last = std::find_if(changes_.rbegin(), changes_.rend(),
                                 [&](const Change& c) { return c.verdict.shard == verdict.shard; });
  if (last != changes_.rend() && same_headline(last->verdict, verdict) &&
      last->verdict.forecast == verdict.forecast) {
    return;
  }
  changes_.push_back({now, verdict});
  changed_.notify_all();
}

}  // namespace precog::lab
