#include "tools/tune/html_report.h"

#include <format>

#include "tools/report/page.h"
#include "tools/tune/result_text.h"
#include "tools/tune/timelines.h"

namespace precog::tune {
namespace {

using report::Page;
using report::Plot;
namespace colour = report::colour;

// One set of parameters, as the charts show it.
struct ChartedModel {
  report::LegendEntry key;
  Parameters parameters;
  const Score& score;
};

Plot::Point point_of(const Score& score) {
  return {score.needless_per_day(), 100 * score.earliness(),
          std::format("{:.0f} needless cuts", score.needless_cuts)};
}

void add_trade_off(Page& page, const LateProbeLog& late_probes, const RecordingWeights& selection,
                   const std::vector<ChartedModel>& models) {
  page.heading("Earliness against needless cuts");
  page.paragraph(
      "Each dot is a model as it stands, and its line is what it would do with rasher or more "
      "patient thresholds. Up and to the left is better. Only stalls and overload are charted.");
  if (models.front().score.timeouts == 0) {
    page.paragraph("No stall outlasted the deadline, so there is no earliness to measure.");
  }
  Plot plot{.x_title = "needless cuts per shard-day",
            .y_title = "share of the deadline left at the cut, %"};
  for (const ChartedModel& model : models) {
    Plot::Series series{model.key, {point_of(late_probes.score(model.parameters, selection))}};
    for (const Score& step : trade_off(late_probes, selection, model.parameters)) {
      series.line.push_back(point_of(step));
    }
    plot.series.push_back(series);
  }
  page.add(as_svg(plot));
}

void add_calibration(Page& page, const std::vector<ChartedModel>& models) {
  page.heading("Stated risk against outcome");
  page.paragraph(
      "While a probe is late, the model states the chance that it will outlast the deadline. Each "
      "dot gathers the statements in one tenth of the range. Below the diagonal, the model is "
      "more fearful than it need be.");
  Plot plot{.x_title = "stated risk, %",
            .y_title = "outlasted the deadline, %",
            .series = {{.key = {"perfect", colour::grey}, .line = {{0, 0}, {100, 100}}}}};
  for (const ChartedModel& model : models) {
    Plot::Series series{model.key};
    for (const auto& [count, risk_sum, outlasted] : model.score.calibration) {
      if (count == 0) continue;
      series.dots.push_back({100 * risk_sum / count, 100 * outlasted / count,
                             std::format("{:.0f} statements", count)});
    }
    plot.series.push_back(series);
  }
  page.add(as_svg(plot));
}

void add_events(Page& page, const std::vector<Recording>& recordings,
                const ReplayOverrides& overrides, const ReplayResult& result) {
  std::vector<ReplayEvent> events{result.incidents.begin(), result.incidents.end()};
  events.append_range(result.needless_cuts);
  const auto timelines = draw_timelines(recordings, overrides, events);

  std::size_t next = 0;
  const auto section = [&](const char* title, std::size_t shown, double total) {
    page.heading(title);
    if (shown == 0) page.paragraph("None.");
    if (static_cast<double>(shown) < total) {
      page.paragraph(
          std::format("The latest {} of {:.0f}. precog replay prints them all.", shown, total));
    }
    for (; shown > 0; --shown, ++next) {
      const ReplayEvent& event = events[next];
      page.paragraph(std::format("{}, {}: {}", time_of(event), event.shard, describe(event)));
      page.add(as_svg(timelines[next]));
    }
  };
  section("Incidents", result.incidents.size(), result.score.incidents().count);
  section("Needless cuts", result.needless_cuts.size(), result.score.needless_cuts);
}

}  // namespace

std::string replay_page(const std::vector<Recording>& recordings, const ReplayOverrides& overrides,
                        const ReplayResult& result) {
  Page page{"precog replay"};
  page.paragraph(replay_caveat);
  page.add(as_html(score_table({{"Replay", result.score}})));
  if (!result.score.by_cause.empty()) page.add(as_html(incident_table(result.score)));
  const std::vector<ChartedModel> models{
      {{"replayed", colour::blue},
       overrides.parameters.value_or(recordings.back().header.parameters),
       result.score}};
  add_trade_off(page, LateProbeLog{recordings, overrides.deadline},
                RecordingWeights(recordings.size(), TimeWeights::whole()), models);
  add_calibration(page, models);
  add_events(page, recordings, overrides, result);
  return page.html();
}

std::string tuning_page(const std::vector<Recording>& recordings, const LateProbeLog& late_probes,
                        const DataSplit& split, const TuningResult& tuning,
                        std::optional<Duration> deadline, const TuningGoal& goal) {
  Page page{"precog tune"};
  page.paragraph(conclusion(tuning, goal));
  page.paragraph(replay_caveat);
  page.add(as_html(held_out_table(tuning)));
  std::vector<ChartedModel> models{{{"before", colour::amber}, tuning.current, tuning.before}};
  if (tuning.found != tuning.current) {
    page.add(as_html(parameter_table(tuning)));
    models.push_back({{"after", colour::blue}, tuning.found, tuning.after});
  }
  page.paragraph(
      "The two charts are of the held-out data. The timelines are of all the data, under the "
      "parameters that were written.");
  add_trade_off(page, late_probes, split.held_out, models);
  add_calibration(page, models);
  const ReplayOverrides written{tuning.chosen(), deadline};
  add_events(page, recordings, written, replay(recordings, written));
  return page.html();
}

}  // namespace precog::tune
