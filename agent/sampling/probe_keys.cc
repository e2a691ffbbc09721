#include "agent/sampling/probe_keys.h"

#include <algorithm>
#include <format>
#include <utility>

namespace precog::agent {
namespace {

// A dead socket fails one probe, and a proxy that is reconnecting fails several within a moment.
constexpr int failures_to_be_sure = 3;
constexpr Duration time_to_be_sure = 1s;

std::string probe_key(std::uint32_t number) { return std::format("precog:probe:{:x}", number); }

}  // namespace

std::string ProbeKeys::current() const {
  return probe_key(is_retry_ ? *failures_.number : number_);
}

void ProbeKeys::skip() {
  const auto is_allowed = [&](std::uint16_t slot) {
    return std::ranges::any_of(
        slots_, [&](const SlotRange& range) { return range.first <= slot && slot <= range.last; });
  };
  number_ = random_();
  while (!slots_.empty() && !is_allowed(key_slot(probe_key(number_)))) number_ = random_();
}

void ProbeKeys::keep_to(std::vector<SlotRange> slots) {
  slots_ = std::move(slots);
  skip();
}

void ProbeKeys::note_success(bool vary) {
  if (is_retry_) return forget_failures();
  failures_.in_a_row = 0;
  is_retry_ = failures_.number.has_value();
  if (vary && !is_retry_) skip();
}

void ProbeKeys::note_failure(Instant now) {
  if (failures_.in_a_row++ == 0) failures_.first = now;
  failures_.last = now;
  if (all_fail()) failures_.while_another_works = false;
  if (std::exchange(is_retry_, false)) {
    failures_.while_another_works |= failures_.in_a_row == 1;
    return;
  }
  is_retry_ = failures_.number.has_value();
  if (!is_retry_) failures_.number = number_;
  skip();
}

bool ProbeKeys::all_fail() const {
  return failures_.in_a_row >= failures_to_be_sure &&
         failures_.last - failures_.first >= time_to_be_sure;
}

}  // namespace precog::agent
