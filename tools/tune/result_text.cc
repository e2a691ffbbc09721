#include "tools/tune/result_text.h"

#include <absl/time/time.h>

#include <format>
#include <ranges>
#include <utility>

#include "trace/model_file.h"

namespace precog::tune {
namespace {

using models::describe;

std::string figure(double value) {
  return value >= 100 ? std::format("{:.0f}", value) : std::format("{}", three_figures(value));
}

std::string median_lead(const Score::Incidents& incidents) {
  const auto lead = incidents.median_lead();
  return lead ? describe(*lead) : "-";
}

std::string response_to(const Incident& incident) {
  const Instant fails_at = incident.fault.fails_at;
  if (!incident.cut_at) return "missed: never cut";
  if (incident.missed()) {
    return std::format("missed: cut {} too late", describe(*incident.cut_at - fails_at));
  }
  if (incident.lead() == 0us) return "cut as soon as it showed";
  return std::format("cut {} before the first call failed", describe(incident.lead()));
}

}  // namespace

std::string describe(const ReplayEvent& event) {
  if (const auto* cut = std::get_if<ScoredCut>(&event.what)) {
    return std::format("needless cut ({}) for {}", cut->cause, describe(cut->ended - cut->began));
  }
  const auto& incident = std::get<Incident>(event.what);
  const Fault& fault = incident.fault;
  std::string text = std::format("incident ({}) for {}, {}", fault.cause,
                                 describe(incident.ended - fault.began), response_to(incident));
  if (incident.warned_at) {
    text += std::format(", after {} of warning", describe(fault.fails_at - *incident.warned_at));
  }
  return text;
}

std::string time_of(const ReplayEvent& event) {
  const auto* cut = std::get_if<ScoredCut>(&event.what);
  const Instant began = cut != nullptr ? cut->began : std::get<Incident>(event.what).fault.began;
  const auto time = absl::FromUnixMicros((began + event.wall_offset).time_since_epoch().count());
  return absl::FormatTime("%Y-%m-%d %H:%M:%E3S %Z", time, absl::LocalTimeZone());
}

report::Table score_table(const std::vector<NamedScore>& scores) {
  report::Table table{.header = {""},
                      .rows = {{"Shard time"},
                               {"Incidents"},
                               {"Missed"},
                               {"Median lead"},
                               {"Right cuts"},
                               {"Needless cuts"},
                               {"Needless cuts per shard-day"},
                               {"Seconds cut needlessly"}}};
  for (const auto& [name, score] : scores) {
    const auto incidents = score.incidents();
    const std::array column{describe(scaled(24h, score.shard_days)),
                            figure(incidents.count),
                            figure(incidents.missed),
                            median_lead(incidents),
                            figure(score.right_cuts),
                            figure(score.needless_cuts),
                            figure(score.needless_per_day()),
                            figure(score.needless_seconds)};
    table.header.push_back(name);
    for (auto&& [row, cell] : std::views::zip(table.rows, column)) row.push_back(cell);
  }
  return table;
}

report::Table incident_table(const Score& score) {
  report::Table table{.header = {"Cause", "Incidents", "Missed", "Median lead"}};
  for (const auto& [cause, kind] : score.by_cause) {
    table.rows.push_back({cause, figure(kind.count), figure(kind.missed), median_lead(kind)});
  }
  return table;
}

report::Table held_out_table(const TuningResult& tuning) {
  std::vector<NamedScore> scores{{"Before", tuning.before}};
  if (tuning.outcome != TuningResult::Outcome::too_little_data)
    scores.push_back({"After", tuning.after});
  report::Table table = score_table(scores);
  table.header.front() = "Held-out data";
  return table;
}

report::Table parameter_table(const TuningResult& tuning) {
  report::Table table{.header = {"Parameter", "Before", "After"}};
  const auto add = [&](const std::string& name, double before, double after) {
    if (before != after) table.rows.push_back({name, figure(before), figure(after)});
  };
  for (const auto& spec : trace::parameter_specs()) {
    add(spec.name, spec.get(tuning.current), spec.get(tuning.found));
  }
  for (const auto& [kind, name] : trace::stall_kinds) {
    const auto index = std::to_underlying(kind);
    add(std::format("tail.{}", name), tuning.current.tail[index], tuning.found.tail[index]);
  }
  return table;
}

std::string conclusion(const TuningResult& tuning, const TuningGoal& goal) {
  if (tuning.outcome == TuningResult::Outcome::too_little_data) {
    return std::format(
        "Too little data: tuning needs {} stall incidents or needless cuts in the part that is "
        "fitted, and as many in the part that is held out. The current parameters are kept.",
        fewest_tuning_examples);
  }
  const bool improved = tuning.outcome == TuningResult::Outcome::improved;
  const bool over = goal.needless_over_budget(improved ? tuning.after : tuning.before) > 0;
  return std::format("{} They {} the budget of {} needless cut(s) per shard-day there.",
                     improved ? "The tuned parameters do better on the held-out data."
                              : "No gain on the held-out data, so the current parameters are kept.",
                     over ? "are still over" : "are within", figure(goal.budget));
}

}  // namespace precog::tune
