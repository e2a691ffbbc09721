#pragma once

#include "agent/alerts/outbox.h"

// What each kind of destination is sent, and how often.
namespace precog::agent {

// Alertmanager resolves an alert that is not repeated within this time, so the alerts of a dead
// agent expire.
inline constexpr Duration alert_lifetime = 4min;
inline constexpr Outbox::Schedule alertmanager_schedule{.repeat_every = 30s};
inline constexpr Outbox::Schedule webhook_schedule{.burst = 6, .interval = 30s};

struct MessageContext {
  Instant now;
  Duration wall_offset{};
  std::string agent;  // Its host's name.
};

// For POST /api/v2/alerts.
std::string alertmanager_message(const std::vector<Outbox::Item>& items,
                                 const MessageContext& context);
// {"text": ...}, as Slack and compatible services take it. Empty if no item is worth a message.
std::string webhook_message(const std::vector<Outbox::Item>& items, const MessageContext& context);

}  // namespace precog::agent
