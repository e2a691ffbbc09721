#include "agent/alerts/grouper.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "models/assessment.h"
#include "proto/display_state.h"

namespace precog::agent {
namespace {

using models::describe;

constexpr std::size_t names_in_shared_alert = 5;

// A longer cut is never brief, whatever the shard's deadline.
constexpr Duration longest_brief_cut = 1s;
// A younger alert leaves out how long it has lasted.
constexpr Duration least_age_for_history = 5s;

const char* in_words(Level level) {
  constexpr std::array words{
      "ok", "drained", "under a warning", "blind", "in a cut that is not enforced", "cut", "cut"};
  return words.at(index_of(level));
}

// Every cut begins as a brief one.
Level level_of(const Verdict& verdict) {
  using enum Level;
  return std::array{ok, drained, warn, blind, would_cut, brief_cut}.at(
      index_of(display_state_of(verdict)));
}

}  // namespace

void Grouper::observe(Instant now, const Verdict& verdict) {
  Level level = level_of(verdict);
  if (level == Level::ok && !shards_.contains(verdict.shard)) return;
  ShardHistory& record = shards_[verdict.shard];
  record.cluster = verdict.cluster;
  record.withdrawn = false;
  record.longest_brief = std::min<Duration>(verdict.deadline, longest_brief_cut);
  escalate_brief_cut(now, record);
  if (level == Level::brief_cut && record.level == Level::cut) level = Level::cut;
  set_level(now, record, level);
  if (level == Level::ok) return;
  record.episodes[level] = {.cause = verdict.cause, .description = summary(verdict)};
}

void Grouper::withdraw(Instant now, const std::string& shard) {
  const auto place = shards_.find(shard);
  if (place == shards_.end()) return;
  escalate_brief_cut(now, place->second);
  set_level(now, place->second, Level::ok);
  place->second.withdrawn = true;
}

void Grouper::escalate_brief_cut(Instant now, ShardHistory& record) {
  if (record.level != Level::brief_cut || now - record.since < record.longest_brief) return;
  record.level = Level::cut;
  record.episodes[Level::cut] = record.episodes[Level::brief_cut];
  record.episodes[Level::cut].is_new = true;
  --record.times[index_of(Level::brief_cut)];
  ++record.times[index_of(Level::cut)];
}

void Grouper::set_level(Instant now, ShardHistory& record, Level level) {
  const Level left = std::exchange(record.level, level);
  if (left == level) return;
  const Duration lasted = now - std::exchange(record.since, now);
  ++record.times[index_of(level)];
  if (left == Level::ok) return;
  record.time_spent[index_of(left)] += lasted;
  if (left == Level::blind && lasted < blind_grace_period && record.alerted != left) {
    record.episodes.erase(left);
  } else {
    record.episodes[left].until = now;
  }
}

std::vector<Alert> Grouper::advance(Instant now) {
  std::vector<Alert> alerts;
  for (auto& [shard, record] : shards_) {
    escalate_brief_cut(now, record);
    const Level level = due_level(now, record);
    if (level != record.alerted) change_alert(now, shard, record, level, alerts);
  }
  std::erase_if(shards_, [&](const auto& entry) {
    const ShardHistory& record = entry.second;
    const bool may_relapse = !record.withdrawn && record.lowered_from != Level::ok &&
                             now - record.lowered_at < relapse_window;
    return record.level == Level::ok && record.alerted == Level::ok && !may_relapse;
  });

  std::array<std::vector<const std::string*>, level_count> sharing;
  for (const auto& [shard, record] : shards_) {
    if (record.alerted == Level::ok) continue;
    if (record.has_own_alert) {
      alerts.push_back(alert_for(now, shard, record));
    } else {
      sharing[index_of(record.alerted)].push_back(&shard);
    }
  }
  for (std::size_t i = 0; i < level_count; ++i) {
    update_shared_alert(now, static_cast<Level>(i), sharing[i], alerts);
  }
  return alerts;
}

Level Grouper::due_level(Instant now, ShardHistory& record) const {
  // Keep the present alert while the level is undecided: a shard that has just gone blind has not
  // recovered, and a young first cut may turn out brief or lasting.
  const bool undecided =
      (record.level == Level::blind && now - record.since < blind_grace_period) ||
      (record.level == Level::brief_cut && record.times[index_of(Level::brief_cut)] == 1);
  const Duration hold = hold_ * (1 << record.doublings);
  Level worst = undecided ? record.alerted : Level::ok;
  for (auto& [level, episode] : record.episodes) {
    if (level == record.level && undecided) continue;
    const bool is_new = std::exchange(episode.is_new, false);
    if (level == record.level || is_new || now - episode.until < hold)
      worst = std::max(worst, level);
  }
  return worst;
}

void Grouper::change_alert(Instant now, const std::string& shard, ShardHistory& record, Level level,
                           std::vector<Alert>& ended) {
  const Level before = record.alerted;
  if (record.has_own_alert) {
    --own_alert_counts_[index_of(before)];
    Alert& alert = ended.emplace_back(alert_for(now, shard, record));
    alert.ended = now;
    if (record.withdrawn) alert.ending = Alert::Ending::withdrawn;
    if (level != Level::ok) alert.ending = Alert::Ending::replaced;
  }
  if (level < before) {
    record.lowered_from = before;
    record.lowered_at = now;
    std::erase_if(record.episodes, [&](const auto& entry) {
      return entry.first != record.level && entry.first > level;
    });
    for (std::size_t i = index_of(level) + 1; i < level_count; ++i) {
      record.times[i] = i == index_of(record.level) ? 1 : 0;
      record.time_spent[i] = {};
    }
  } else if (now - record.lowered_at >= relapse_window) {
    record.doublings = 0;
  } else if (level == record.lowered_from) {
    record.doublings = std::min(record.doublings + 1, most_doublings);
  }
  record.alerted = level;
  record.alerted_at = now;
  record.has_own_alert =
      level != Level::ok && own_alert_counts_[index_of(level)] < most_individual_alerts;
  if (record.has_own_alert) ++own_alert_counts_[index_of(level)];
}

Alert Grouper::alert_for(Instant now, const std::string& shard, const ShardHistory& record) {
  const Level level = record.alerted;
  const Episode& episode = record.episodes.at(level);
  const int times = record.times[index_of(level)];
  const Duration spent =
      record.time_spent[index_of(level)] + (record.level == level ? now - record.since : 0us);
  std::string history =
      times > 1 ? std::format("{} {} times, for {} in all", in_words(level), times, describe(spent))
                : std::format("{} for {}", in_words(level), describe(spent));
  if (record.withdrawn) {
    history += "; no longer watched";
  } else if (record.level == level) {
    history = times > 1 || spent >= least_age_for_history ? history + " so far" : "";
  } else {
    history += std::format("; now {}", in_words(record.level));
  }
  return {.level = level,
          .shard = shard,
          .cluster = record.cluster,
          .began = record.alerted_at,
          .cause = episode.cause,
          .description = episode.description,
          .history = std::move(history)};
}

void Grouper::update_shared_alert(Instant now, Level level,
                                  const std::vector<const std::string*>& members,
                                  std::vector<Alert>& alerts) {
  auto& shared = shared_alerts_[index_of(level)];
  if (members.empty()) {
    if (!shared) return;
    shared->ended = now;
    alerts.insert(alerts.begin(), *std::exchange(shared, std::nullopt));
    return;
  }
  if (!shared) shared = Alert{.level = level, .began = now};
  shared->shards = members.size();

  std::map<std::string_view, std::size_t> causes;
  for (const std::string* shard : members) ++causes[shards_.at(*shard).episodes.at(level).cause];
  const auto& [cause, count] =
      *std::ranges::max_element(causes, {}, [](const auto& entry) { return entry.second; });
  shared->cause = cause;
  shared->history = std::format("{} of them for {}", count, cause);
  shared->description = "such as";
  for (const auto [i, shard] :
       members | std::views::take(names_in_shared_alert) | std::views::enumerate) {
    shared->description += (i == 0 ? " " : ", ") + *shard;
  }
  alerts.push_back(*shared);
}

}  // namespace precog::agent
