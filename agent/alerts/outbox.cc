#include "agent/alerts/outbox.h"

#include <algorithm>
#include <ranges>

namespace precog::agent {
namespace {

// Slack takes one message a second.
constexpr Duration least_gap = 1s;

}  // namespace

// A shared alert is sent again each time that the number of its shards doubles.
bool Outbox::Entry::needs_sending() const {
  return alert.ended || alert.shards >= 2 * delivered_shards;
}

std::size_t Outbox::add(const std::vector<Alert>& alerts) {
  for (const Alert& alert : alerts) entries_[alert.key()].alert = alert;
  std::size_t dropped = 0;
  for (; entries_.size() > capacity; ++dropped) {
    entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& entry) {
      return entry.second.alert.ended.value_or(Instant::max());
    }));
  }
  return dropped;
}

std::vector<Outbox::Item> Outbox::take(Instant now) {
  if (now < quiet_until_ || rate_limited_until_ - now > (schedule_.burst - 1) * schedule_.interval)
    return {};
  bool is_due = schedule_.repeat_every && now - delivered_at_ >= *schedule_.repeat_every;
  for (const auto& [key, entry] : entries_) is_due |= entry.needs_sending();
  if (!is_due) return {};

  std::vector<Item> message;
  for (const Entry& entry : entries_ | std::views::reverse | std::views::values) {
    if (schedule_.repeat_every || entry.needs_sending()) {
      message.push_back({entry.alert, entry.delivered_shards == 0});
    }
  }
  return message;
}

void Outbox::delivered(Instant now, const std::vector<Item>& message) {
  for (const auto& [alert, is_first] : message) {
    const auto place = entries_.find(alert.key());
    if (place == entries_.end()) continue;
    // It may have fired again while the message was on its way.
    if (alert.ended && place->second.alert.ended == alert.ended) {
      entries_.erase(place);
    } else {
      place->second.delivered_shards = alert.ended ? 0 : alert.shards;
    }
  }
  backoff_.reset();
  delivered_at_ = now;
  quiet_until_ = now + least_gap;
  rate_limited_until_ = std::max(rate_limited_until_, now) + schedule_.interval;
}

void Outbox::failed(Instant now) { quiet_until_ = now + least_gap + backoff_.next(); }

}  // namespace precog::agent
