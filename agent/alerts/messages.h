#pragma once

#include "agent/alerts/outbox.h"

// What each kind of destination is sent, and how often.
namespace precog::agent {

// Alertmanager resolves an alert that is not repeated by then, which tells of a dead agent too.
inline constexpr Duration alert_lifetime = 4min;
inline constexpr Outbox::Manner alertmanager_manner{.repeat_every = 30s};
inline constexpr Outbox::Manner webhook_manner{.burst = 6, .pace = 30s};

struct Sending {
  Instant now;
  Duration wall_offset{};
  std::string agent;  // Its host's name.
};

// For POST /api/v2/alerts.
std::string alertmanager_message(const std::vector<Outbox::Item>& items, const Sending& sending);
// {"text": ...}, as Slack and its likes take it. Empty if a person need not be told any of it.
std::string webhook_message(const std::vector<Outbox::Item>& items, const Sending& sending);

}  // namespace precog::agent
