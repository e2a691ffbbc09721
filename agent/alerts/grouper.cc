#include "agent/alerts/grouper.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/finding.h"

namespace precog::agent {
namespace {

using models::describe;

constexpr std::size_t names_in_a_crowd = 5;

const char* in_words(Standing standing) {
  return std::array{"ok", "drained", "warned of", "blind", "in a cut that is not enforced", "cut"}
      .at(index_of(standing));
}

}  // namespace

void Grouper::observe(Instant now, const Verdict& verdict) {
  const Standing standing = standing_of(verdict);
  if (standing == Standing::ok && !troubles_.contains(verdict.shard)) return;
  Trouble& trouble = troubles_[verdict.shard];
  trouble.cluster = verdict.cluster;
  trouble.withdrawn = false;
  move(now, trouble, standing);
  if (standing == Standing::ok) return;
  trouble.spells[standing] = {.cause = verdict.cause, .description = summary(verdict)};
}

void Grouper::withdraw(Instant now, const std::string& shard) {
  const auto place = troubles_.find(shard);
  if (place == troubles_.end()) return;
  move(now, place->second, Standing::ok);
  place->second.withdrawn = true;
}

void Grouper::move(Instant now, Trouble& trouble, Standing standing) {
  const Standing left = std::exchange(trouble.standing, standing);
  if (left == standing) return;
  const Duration lasted = now - std::exchange(trouble.since, now);
  ++trouble.times[index_of(standing)];
  if (left == Standing::ok) return;
  trouble.time_spent[index_of(left)] += lasted;
  if (left == Standing::blind && lasted < blind_patience && trouble.alerted != left) {
    trouble.spells.erase(left);
  } else {
    trouble.spells[left].until = now;
  }
}

std::vector<Alert> Grouper::advance(Instant now) {
  std::vector<Alert> alerts;
  for (auto& [shard, trouble] : troubles_) {
    const Standing standing = due_standing(now, trouble);
    if (standing != trouble.alerted) realert(now, shard, trouble, standing, alerts);
  }
  std::erase_if(troubles_, [&](const auto& entry) {
    const Trouble& trouble = entry.second;
    const bool may_relapse = !trouble.withdrawn && trouble.eased_from != Standing::ok &&
                             now - trouble.eased_at < relapse_window;
    return trouble.standing == Standing::ok && trouble.alerted == Standing::ok && !may_relapse;
  });

  std::array<std::vector<const std::string*>, standing_count> crowded;
  for (const auto& [shard, trouble] : troubles_) {
    if (trouble.alerted == Standing::ok) continue;
    if (trouble.named) {
      alerts.push_back(alert_for(now, shard, trouble));
    } else {
      crowded[index_of(trouble.alerted)].push_back(&shard);
    }
  }
  for (std::size_t i = 0; i < standing_count; ++i) {
    follow_crowd(now, static_cast<Standing>(i), crowded[i], alerts);
  }
  return alerts;
}

Standing Grouper::due_standing(Instant now, Trouble& trouble) const {
  // A shard that has just gone out of sight has not recovered.
  const bool unsure = trouble.standing == Standing::blind && now - trouble.since < blind_patience;
  const Duration hold = hold_ * (1 << trouble.doublings);
  Standing worst = unsure ? trouble.alerted : Standing::ok;
  for (auto& [standing, spell] : trouble.spells) {
    const bool is_new = std::exchange(spell.is_new, false);
    const bool counts = standing == trouble.standing ? !unsure : is_new || now - spell.until < hold;
    if (counts) worst = std::max(worst, standing);
  }
  return worst;
}

void Grouper::realert(Instant now, const std::string& shard, Trouble& trouble, Standing standing,
                      std::vector<Alert>& ended) {
  const Standing before = trouble.alerted;
  if (trouble.named) {
    --named_[index_of(before)];
    Alert& alert = ended.emplace_back(alert_for(now, shard, trouble));
    alert.ended = now;
    if (trouble.withdrawn) alert.ending = Alert::Ending::withdrawn;
    if (standing != Standing::ok) alert.ending = Alert::Ending::replaced;
  }
  if (standing < before) {
    trouble.eased_from = before;
    trouble.eased_at = now;
    std::erase_if(trouble.spells, [&](const auto& entry) {
      return entry.first != trouble.standing && entry.first > standing;
    });
    trouble.times[index_of(before)] = 0;
    trouble.time_spent[index_of(before)] = {};
  } else if (now - trouble.eased_at >= relapse_window) {
    trouble.doublings = 0;
  } else if (standing == trouble.eased_from) {
    trouble.doublings = std::min(trouble.doublings + 1, most_doublings);
  }
  trouble.alerted = standing;
  trouble.alerted_at = now;
  trouble.named = standing != Standing::ok && named_[index_of(standing)] < most_named;
  if (trouble.named) ++named_[index_of(standing)];
}

Alert Grouper::alert_for(Instant now, const std::string& shard, const Trouble& trouble) {
  const Standing standing = trouble.alerted;
  const Spell& spell = trouble.spells.at(standing);
  const int times = trouble.times[index_of(standing)];
  const Duration spent = trouble.time_spent[index_of(standing)] +
                         (trouble.standing == standing ? now - trouble.since : 0us);
  std::string course = times > 1 ? fmt::format("{} {} times, for {} in all", in_words(standing),
                                               times, describe(spent))
                                 : fmt::format("{} for {}", in_words(standing), describe(spent));
  if (trouble.withdrawn) {
    course += "; no longer watched";
  } else if (trouble.standing == standing) {
    course += " so far";
  } else {
    course += fmt::format("; now {}", in_words(trouble.standing));
  }
  return {.standing = standing,
          .shard = shard,
          .cluster = trouble.cluster,
          .began = trouble.alerted_at,
          .cause = spell.cause,
          .description = spell.description,
          .course = std::move(course)};
}

void Grouper::follow_crowd(Instant now, Standing standing,
                           const std::vector<const std::string*>& members,
                           std::vector<Alert>& alerts) {
  auto& crowd = crowds_[index_of(standing)];
  if (members.empty()) {
    if (!crowd) return;
    crowd->ended = now;
    alerts.insert(alerts.begin(), *std::exchange(crowd, std::nullopt));
    return;
  }
  if (!crowd) crowd = Alert{.standing = standing, .began = now};
  crowd->shards = members.size();

  std::map<std::string_view, std::size_t> causes;
  for (const std::string* shard : members) ++causes[troubles_.at(*shard).spells.at(standing).cause];
  const auto& [cause, count] =
      *std::ranges::max_element(causes, {}, [](const auto& entry) { return entry.second; });
  crowd->cause = cause;
  crowd->course = fmt::format("{} of them for {}", count, cause);
  crowd->description = "such as";
  for (std::size_t i = 0; i < std::min(members.size(), names_in_a_crowd); ++i) {
    crowd->description += (i == 0 ? " " : ", ") + *members[i];
  }
  alerts.push_back(*crowd);
}

}  // namespace precog::agent
