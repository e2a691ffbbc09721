#include "agent/alerts/role_alerts.h"

#include <algorithm>

#include "agent/alerts/grouper.h"

namespace precog::agent {

void RoleAlerts::observe(Instant now, const Verdict& verdict) {
  if (!roles_.observe(verdict)) return;
  Alert alert{.level = verdict.role == Role::primary ? Level::promoted : Level::demoted,
              .shard = verdict.shard,
              .cluster = verdict.cluster,
              .began = now,
              .ending = Alert::Ending::expired,
              .cause = "role",
              .description = describe_new_role(verdict.role)};
  const auto of_this_level =
      std::ranges::count(firing_, alert.level, [](const auto& entry) { return entry.first.first; });
  if (!firing_.contains(alert.key()) &&
      std::cmp_greater_equal(of_this_level, Grouper::most_individual_alerts)) {
    alert.description = "such as " + std::exchange(alert.shard, {});
    alert.cluster.clear();
  }
  const auto [place, is_new] = firing_.try_emplace(alert.key(), alert);
  if (!is_new && alert.shard.empty()) ++place->second.alert.shards;
  place->second.until = now + hold_;
}

std::vector<Alert> RoleAlerts::advance(Instant now) {
  std::vector<Alert> alerts;
  for (auto& [key, firing] : firing_) {
    if (now >= firing.until) firing.alert.ended = now;
    alerts.push_back(firing.alert);
  }
  std::erase_if(firing_, [](const auto& entry) { return entry.second.alert.ended.has_value(); });
  return alerts;
}

}  // namespace precog::agent
