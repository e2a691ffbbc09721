#include "agent/alerts/grouper.h"

#include <algorithm>
#include <format>
#include <utility>

#include "models/assessment.h"
#include "proto/display_state.h"

namespace precog::agent {
namespace {

using models::describe;

constexpr std::size_t names_in_a_crowd = 5;

// However patient its callers, a longer cut is not brief.
constexpr Duration longest_brief_cut = 1s;
// An alert that is younger says nothing of its course.
constexpr Duration worth_mentioning = 5s;

const char* in_words(Level level) {
  constexpr std::array<const char*, level_count> words{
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
  if (level == Level::ok && !troubles_.contains(verdict.shard)) return;
  Trouble& trouble = troubles_[verdict.shard];
  trouble.cluster = verdict.cluster;
  trouble.withdrawn = false;
  trouble.brief_until = std::min<Duration>(verdict.deadline, longest_brief_cut);
  ripen(now, trouble);
  if (level == Level::brief_cut && trouble.level == Level::cut) level = Level::cut;
  move(now, trouble, level);
  if (level == Level::ok) return;
  trouble.spells[level] = {.cause = verdict.cause, .description = summary(verdict)};
}

void Grouper::withdraw(Instant now, const std::string& shard) {
  const auto place = troubles_.find(shard);
  if (place == troubles_.end()) return;
  ripen(now, place->second);
  move(now, place->second, Level::ok);
  place->second.withdrawn = true;
}

void Grouper::ripen(Instant now, Trouble& trouble) {
  if (trouble.level != Level::brief_cut || now - trouble.since < trouble.brief_until) return;
  trouble.level = Level::cut;
  trouble.spells[Level::cut] = trouble.spells[Level::brief_cut];
  trouble.spells[Level::cut].is_new = true;
  --trouble.times[index_of(Level::brief_cut)];
  ++trouble.times[index_of(Level::cut)];
}

void Grouper::move(Instant now, Trouble& trouble, Level level) {
  const Level left = std::exchange(trouble.level, level);
  if (left == level) return;
  const Duration lasted = now - std::exchange(trouble.since, now);
  ++trouble.times[index_of(level)];
  if (left == Level::ok) return;
  trouble.time_spent[index_of(left)] += lasted;
  if (left == Level::blind && lasted < blind_patience && trouble.alerted != left) {
    trouble.spells.erase(left);
  } else {
    trouble.spells[left].until = now;
  }
}

std::vector<Alert> Grouper::advance(Instant now) {
  std::vector<Alert> alerts;
  for (auto& [shard, trouble] : troubles_) {
    ripen(now, trouble);
    const Level level = due_level(now, trouble);
    if (level != trouble.alerted) realert(now, shard, trouble, level, alerts);
  }
  std::erase_if(troubles_, [&](const auto& entry) {
    const Trouble& trouble = entry.second;
    const bool may_relapse = !trouble.withdrawn && trouble.eased_from != Level::ok &&
                             now - trouble.eased_at < relapse_window;
    return trouble.level == Level::ok && trouble.alerted == Level::ok && !may_relapse;
  });

  std::array<std::vector<const std::string*>, level_count> crowded;
  for (const auto& [shard, trouble] : troubles_) {
    if (trouble.alerted == Level::ok) continue;
    if (trouble.named) {
      alerts.push_back(alert_for(now, shard, trouble));
    } else {
      crowded[index_of(trouble.alerted)].push_back(&shard);
    }
  }
  for (std::size_t i = 0; i < level_count; ++i) {
    follow_crowd(now, static_cast<Level>(i), crowded[i], alerts);
  }
  return alerts;
}

Level Grouper::due_level(Instant now, Trouble& trouble) const {
  // A shard that has just gone out of sight has not recovered, and a first cut that is still young
  // may be of either kind.
  const bool unsure =
      (trouble.level == Level::blind && now - trouble.since < blind_patience) ||
      (trouble.level == Level::brief_cut && trouble.times[index_of(Level::brief_cut)] == 1);
  const Duration hold = hold_ * (1 << trouble.doublings);
  Level worst = unsure ? trouble.alerted : Level::ok;
  for (auto& [level, spell] : trouble.spells) {
    if (level == trouble.level && unsure) continue;
    const bool is_new = std::exchange(spell.is_new, false);
    if (level == trouble.level || is_new || now - spell.until < hold)
      worst = std::max(worst, level);
  }
  return worst;
}

void Grouper::realert(Instant now, const std::string& shard, Trouble& trouble, Level level,
                      std::vector<Alert>& ended) {
  const Level before = trouble.alerted;
  if (trouble.named) {
    --named_[index_of(before)];
    Alert& alert = ended.emplace_back(alert_for(now, shard, trouble));
    alert.ended = now;
    if (trouble.withdrawn) alert.ending = Alert::Ending::withdrawn;
    if (level != Level::ok) alert.ending = Alert::Ending::replaced;
  }
  if (level < before) {
    trouble.eased_from = before;
    trouble.eased_at = now;
    std::erase_if(trouble.spells, [&](const auto& entry) {
      return entry.first != trouble.level && entry.first > level;
    });
    for (std::size_t i = index_of(level) + 1; i < level_count; ++i) {
      trouble.times[i] = i == index_of(trouble.level) ? 1 : 0;
      trouble.time_spent[i] = {};
    }
  } else if (now - trouble.eased_at >= relapse_window) {
    trouble.doublings = 0;
  } else if (level == trouble.eased_from) {
    trouble.doublings = std::min(trouble.doublings + 1, most_doublings);
  }
  trouble.alerted = level;
  trouble.alerted_at = now;
  trouble.named = level != Level::ok && named_[index_of(level)] < most_named;
  if (trouble.named) ++named_[index_of(level)];
}

Alert Grouper::alert_for(Instant now, const std::string& shard, const Trouble& trouble) {
  const Level level = trouble.alerted;
  const Spell& spell = trouble.spells.at(level);
  const int times = trouble.times[index_of(level)];
  const Duration spent =
      trouble.time_spent[index_of(level)] + (trouble.level == level ? now - trouble.since : 0us);
  std::string course =
      times > 1 ? std::format("{} {} times, for {} in all", in_words(level), times, describe(spent))
                : std::format("{} for {}", in_words(level), describe(spent));
  if (trouble.withdrawn) {
    course += "; no longer watched";
  } else if (trouble.level == level) {
    course = times > 1 || spent >= worth_mentioning ? course + " so far" : "";
  } else {
    course += std::format("; now {}", in_words(trouble.level));
  }
  return {.level = level,
          .shard = shard,
          .cluster = trouble.cluster,
          .began = trouble.alerted_at,
          .cause = spell.cause,
          .description = spell.description,
          .course = std::move(course)};
}

void Grouper::follow_crowd(Instant now, Level level, const std::vector<const std::string*>& members,
                           std::vector<Alert>& alerts) {
  auto& crowd = crowds_[index_of(level)];
  if (members.empty()) {
    if (!crowd) return;
    crowd->ended = now;
    alerts.insert(alerts.begin(), *std::exchange(crowd, std::nullopt));
    return;
  }
  if (!crowd) crowd = Alert{.level = level, .began = now};
  crowd->shards = members.size();

  std::map<std::string_view, std::size_t> causes;
  for (const std::string* shard : members) ++causes[troubles_.at(*shard).spells.at(level).cause];
  const auto& [cause, count] =
      *std::ranges::max_element(causes, {}, [](const auto& entry) { return entry.second; });
  crowd->cause = cause;
  crowd->course = std::format("{} of them for {}", count, cause);
  crowd->description = "such as";
  for (std::size_t i = 0; i < std::min(members.size(), names_in_a_crowd); ++i) {
    crowd->description += (i == 0 ? " " : ", ") + *members[i];
  }
  alerts.push_back(*crowd);
}

}  // namespace precog::agent
