#include "tools/drill/reports.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "tools/drill/goal_checks.h"
#include "tools/drill/scenario.h"
#include "tools/drill/scoring.h"
#include "tools/drill/strategy_config.h"
#include "tools/report/chart.h"
#include "tools/report/page.h"
#include "tools/report/table.h"

namespace precog::drill {
namespace {

using report::Table;
namespace colour = report::colour;

struct Column {
  const char* title;
  const char* field;
  int decimals = 0;
};

constexpr std::array columns{
    Column{"sent", "sent"},
    Column{"bad", "bad"},
    Column{"timeouts", "timeouts"},
    Column{"wasted ms", "wasted_wait_ms"},
    Column{"needless", "needless"},
    Column{"p99.9 ms", "p999_ms"},
    Column{"fallback/s", "peak_fallback_rps"},
    Column{"reaction ms", "reaction_ms", 1},
    Column{"recovery ms", "recovery_ms"},
    Column{"of capacity", "capacity_share", 2},
};

// The median, and the range where the repeats differ.
std::string cell(const ScenarioResult& result, const Column& column) {
  const auto* field = ScenarioResult::descriptor()->FindFieldByName(column.field);
  const auto& access = *ScenarioResult::GetReflection();
  if (!access.HasField(result, field)) return "";
  const auto shown = [&](const ScenarioResult& from) {
    return std::format("{:.{}f}", access.GetDouble(from, field), column.decimals);
  };
  const std::string low = shown(result.lowest());
  const std::string high = shown(result.highest());
  return low == high ? shown(result) : std::format("{} ({}…{})", shown(result), low, high);
}

std::string whole(double value) { return std::format("{:.0f}", value); }

Table figures_table(const Results& results) {
  Table table{.header = {"scenario", "arm"}, .label_columns = 2};
  for (const Column& column : columns) table.header.emplace_back(column.title);
  std::string_view above;
  for (const ScenarioResult& result : results) {
    const bool repeated = std::exchange(above, result.scenario()) == result.scenario();
    auto& row =
        table.rows.emplace_back(Table::Row{repeated ? "" : result.scenario(), result.arm()});
    for (const Column& column : columns) row.push_back(cell(result, column));
  }
  return table;
}

Table totals_table(const Results& results) {
  Table table{.header = {"arm", "setting", "", "bad", "wasted ms", "needless", "outside faults"},
              .label_columns = 3};
  const auto sums = totals(results);
  const auto best = best_settings(sums);
  for (const ArmTotal& total : sums) {
    const bool won = std::ranges::count(sums, total.arm, &ArmTotal::arm) > 1 &&
                     std::ranges::find(best, total.arm, &ArmTotal::arm)->setting == total.setting;
    table.rows.push_back({total.arm, total.setting, won ? "best" : "", whole(total.bad),
                          whole(total.wasted_wait_ms), whole(total.needless),
                          whole(total.needless_outside_faults)});
  }
  return table;
}

Table targets_table(const Results& contest, const Results& sweep) {
  Table table{.header = {"", "target", "precog, and whom it is held against"}, .label_columns = 3};
  for (const auto& [aim, measured, met] : check_targets(contest, sweep)) {
    table.rows.push_back({met ? "met" : "MISSED", aim, measured});
  }
  return table;
}

Table sentinel_table(const Results& sweep) {
  Table table{.header = {"setting", "freezes", "ms to +sdown"}};
  for (const ScenarioResult& result : sweep) {
    if (!result.has_detection_ms()) continue;
    table.rows.push_back(
        {result.setting(), std::to_string(result.repeats()), cell(result, {"", "detection_ms"})});
  }
  return table;
}

struct Section {
  std::string title;
  Table table;
};

std::vector<Section> sections(const Results& contest, const Results& sweep) {
  const auto titled = [](std::string_view title, const Results& results) {
    if (results.empty()) return std::string{};
    const ScenarioResult& first = results.front();
    return first.repeats() > 1 ? std::format("{}, median (range) of {} repeats from seed {}", title,
                                             first.repeats(), first.seed())
                               : std::format("{}, seed {}", title, first.seed());
  };
  std::vector<Section> all{{titled("Contest", contest), figures_table(contest)},
                           {"Contest totals", totals_table(contest)},
                           {titled("Sweep totals", sweep), totals_table(sweep)},
                           {"Sentinel", sentinel_table(sweep)},
                           {"Targets", targets_table(contest, sweep)}};
  std::erase_if(all, [](const Section& section) { return section.table.rows.empty(); });
  return all;
}

report::Markup timeline(const Results& results) {
  report::Timeline chart{
      .bar_seconds = to_seconds(story_step),
      .layers = {{"bad", colour::red},
                 {"slow", colour::amber},
                 {"prompt, from the fallback", colour::sky},
                 {"prompt, from the shard", colour::grey}},
      .strips = {{"fault", colour::black}, {"cut", colour::blue}, {"warning", colour::pink}}};
  for (const ScenarioResult& result : results) {
    const Story& story = result.story();
    auto& lane = chart.lanes.emplace_back(result.arm());
    for (const auto* counts : {&story.bad(), &story.slow(), &story.rerouted(), &story.prompt()}) {
      lane.layers.emplace_back(counts->begin(), counts->end());
    }
    lane.strips.resize(chart.strips.size());
    for (const auto& fault : story.faults()) {
      lane.strips[0].push_back({fault.from_ms() / 1000, fault.to_ms() / 1000});
    }
    double until = story.prompt_size() * chart.bar_seconds;
    for (const auto& verdict : story.verdicts() | std::views::reverse) {
      const double from = std::clamp(verdict.at_ms() / 1000, 0.0, until);
      if (verdict.state() == "cut") lane.strips[1].push_back({from, until});
      if (verdict.state() == "warn") lane.strips[2].push_back({from, until});
      until = from;
    }
  }
  return report::as_svg(chart);
}

}  // namespace

report::Markup tradeoff_chart(const Results& contest, const Results& sweep) {
  constexpr std::array colours{colour::grey, colour::amber, colour::green,
                               colour::pink, colour::sky,   colour::black};
  report::Plot plot{"calls diverted needlessly", "wasted waiting, seconds"};
  auto sums = totals(sweep.empty() ? contest : sweep);
  std::ranges::sort(sums, {}, &ArmTotal::needless);
  for (const auto& arm : strategy_names()) {
    report::Plot::Series series{{arm, colours.at(plot.series.size())}};
    for (const ArmTotal& total : sums) {
      if (total.arm != arm) continue;
      const auto& dot =
          series.dots.emplace_back(total.needless, total.wasted_wait_ms / 1000,
                                   std::format("{} {}: {:.0f} bad", arm, total.setting, total.bad));
      // The line joins the settings that no other of this arm beats on both counts.
      if (series.line.empty() || dot.y < series.line.back().y) series.line.push_back(dot);
    }
    plot.series.push_back(std::move(series));
  }
  return report::as_svg(plot);
}

std::string as_text(const Results& contest, const Results& sweep) {
  std::string text;
  for (const auto& [title, table] : sections(contest, sweep)) {
    text += std::format("\n{}\n{}", title, report::as_text(table));
  }
  return text;
}

std::string as_markdown(const Results& contest, const Results& sweep) {
  std::string text;
  for (const auto& [title, table] : sections(contest, sweep)) {
    text += std::format("\n#### {}\n\n{}", title, report::as_markdown(table));
  }
  return text;
}

std::string as_html(const Results& contest, const Results& sweep) {
  report::Page page{"precog drill"};
  page.paragraph(std::format(
      "Each arm met the same faults and the same calls, on a fresh server of its own. A call is "
      "bad unless it is answered correctly within {} ms of when it was due. Waiting is wasted "
      "beyond a "
      "healthy round trip. A diversion is needless if the shard would have answered in time.",
      deadline / 1ms));
  // The contest's table is printed further down, one scenario beside each timeline.
  for (const auto& [title, table] : sections(contest, sweep)) {
    if (table.header.front() == "scenario") continue;
    page.heading(title);
    page.add(report::as_html(table));
  }
  page.heading("Wasted waiting against needless diversion");
  page.paragraph(
      std::format("Each dot is one setting, summed over the {}'s scenarios. Lower and "
                  "further left is better.",
                  sweep.empty() ? "contest" : "sweep"));
  page.add(tradeoff_chart(contest, sweep));

  for (const Scenario& scenario : scenarios()) {
    Results of_scenario = contest;
    std::erase_if(of_scenario,
                  [&](const ScenarioResult& result) { return result.scenario() != scenario.name; });
    if (of_scenario.empty()) continue;
    page.heading(scenario.name);
    page.paragraph(std::format("{} Each bar holds the calls that fell due in {} ms, with seed {}.",
                               scenario.summary, story_step / 1ms, of_scenario.front().seed()));
    page.add(timeline(of_scenario));
    page.add(report::as_html(figures_table(of_scenario)));
  }
  return page.html();
}

}  // namespace precog::drill
