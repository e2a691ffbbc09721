#include "agent/alerts/outbox.h"

#include <algorithm>

namespace precog::agent {
namespace {

// Slack takes one message a second.
constexpr Duration least_gap = 1s;

}  // namespace

// A crowd is news again each time that it doubles.
bool Outbox::Entry::is_news() const { return alert.ended || alert.shards >= 2 * told_shards; }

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
  if (now < quiet_until_ || paid_until_ - now > (manner_.burst - 1) * manner_.pace) return {};
  bool is_due = manner_.repeat_every && now - delivered_at_ >= *manner_.repeat_every;
  for (const auto& [key, entry] : entries_) is_due |= entry.is_news();
  if (!is_due) return {};

  std::vector<Item> message;
  for (auto place = entries_.rbegin(); place != entries_.rend(); ++place) {
    const Entry& entry = place->second;
    if (manner_.repeat_every || entry.is_news()) {
      message.push_back({entry.alert, entry.told_shards == 0});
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
      place->second.told_shards = alert.ended ? 0 : alert.shards;
    }
  }
  backoff_.reset();
  delivered_at_ = now;
  quiet_until_ = now + least_gap;
  paid_until_ = std::max(paid_until_, now) + manner_.pace;
}

void Outbox::failed(Instant now) { quiet_until_ = now + least_gap + backoff_.next(); }

}  // namespace precog::agent
