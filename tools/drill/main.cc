#include <CLI/CLI.hpp>
#include <csignal>
#include <format>
#include <fstream>
#include <print>
#include <utility>

#include "agent/agent.h"
#include "tools/drill/contest.h"
#include "tools/drill/demo.h"
#include "tools/drill/reports.h"
#include "tools/drill/sentinel_timing.h"
#include "tools/drill/threshold_model.h"
#include "tools/lab/process.h"

namespace precog::drill {
namespace {

struct Options {
  std::vector<std::string> scenarios;
  std::vector<std::string> arms;
  std::uint32_t seed = 0;
  int repeats = 1;
  bool json = false;
  bool markdown = false;
  std::string html;
  std::string svg;
  std::string saved_contest;
  std::string saved_sweep;
};

// Opened before the work, so that a bad path does not cost a whole run.
class OutputFile {
 public:
  explicit OutputFile(std::string path) : path_{std::move(path)} {
    if (!path_.empty() && !std::ofstream{path_, std::ios::app}) fail();
  }

  void write(const std::string& text) const {
    if (!path_.empty() && !(std::ofstream{path_} << text << std::flush)) fail();
  }

 private:
  [[noreturn]] void fail() const { throw std::runtime_error{"cannot write " + path_}; }
  std::string path_;
};

Results read_if_named(const std::string& path) {
  return path.empty() ? Results{} : read_results(path);
}

// The scenarios that were named, or else those whose use is `widest` or narrower.
Contest contest_for(const Options& options, Scenario::Use widest) {
  Contest contest{.seed = options.seed, .repeats = options.repeats};
  for (const auto& name : options.scenarios) {
    const Scenario* scenario = &find_scenario(name);
    if (!std::ranges::contains(contest.scenarios, scenario)) contest.scenarios.push_back(scenario);
  }
  for (const Scenario& scenario : scenarios()) {
    if (options.scenarios.empty() && scenario.use <= widest) contest.scenarios.push_back(&scenario);
  }
  return contest;
}

void add_strategy(Contest& contest, const StrategyConfig& config) {
  const auto same = [&](const StrategyConfig& other) {
    return other.name() == config.name() && other.setting() == config.setting();
  };
  if (std::ranges::none_of(contest.strategies, same)) contest.strategies.push_back(config);
}

void add_result(ScenarioResult result, const Options& options, Results& results) {
  if (options.json) {
    std::println("{}", to_json(result));
    std::fflush(stdout);
  }
  results.push_back(std::move(result));
}

void show(const Results& contest, const Results& sweep, const Options& options) {
  OutputFile{options.html}.write(as_html(contest, sweep));
  OutputFile{options.svg}.write(tradeoff_chart(contest, sweep).source);
  if (options.json) return;
  std::print("{}", options.markdown ? as_markdown(contest, sweep) : as_text(contest, sweep));
}

void run(const Options& options) {
  Contest contest = contest_for(options, Scenario::Use::contest);
  for (const auto& arm : options.arms.empty() ? strategy_names() : options.arms)
    add_strategy(contest, StrategyConfig{arm});
  const Results sweep = read_if_named(options.saved_sweep);
  const OutputFile checked{options.html};
  Results results;
  run_contest(contest,
              [&](ScenarioResult result) { add_result(std::move(result), options, results); });
  show(results, sweep, options);
}

void sweep(const Options& options) {
  Contest contest = contest_for(options, Scenario::Use::sweep);
  auto arms = options.arms.empty() ? strategy_names() : options.arms;
  const bool with_sentinel = std::erase(arms, "sentinel") > 0 || options.arms.empty();
  for (const auto& arm : arms) {
    const StrategyConfig named{arm};
    const bool is_one_setting = arm.contains(':');
    for (const auto& config : is_one_setting ? std::vector{named} : named.sweep())
      add_strategy(contest, config);
  }
  const OutputFile checked{options.html};
  Results results;
  if (!arms.empty()) {
    run_contest(contest, [&](ScenarioResult result) {
      result.clear_story();
      add_result(std::move(result), options, results);
    });
  }
  for (const int down_after_ms : {1000, 100, 20}) {
    if (with_sentinel) add_result(time_sentinel(down_after_ms, options.seed), options, results);
  }
  show({}, results, options);
}

CLI::App& add_contest_command(CLI::App& app, const std::string& name,
                              const std::string& description, std::uint32_t seed,
                              Options& options) {
  std::string list = "Scenarios (* in the sweep, + only when named):\n";
  for (const Scenario& scenario : scenarios()) {
    const char sign = std::string_view{"* +"}.at(std::to_underlying(scenario.use));
    list += std::format("{} {:<17} {}\n", sign, scenario.name, scenario.summary);
  }
  list += "\nArms, at their best settings (times are in ms):\n";
  for (const auto& arm : strategy_names())
    list += std::format("  {:<8} {}\n", arm, StrategyConfig{arm}.setting());

  auto& command = *app.add_subcommand(name, description)->footer(list);
  options.seed = seed;
  command.add_option("--scenario", options.scenarios, "Only these scenarios")->delimiter(',');
  command.add_option("--arm", options.arms, "Only these arms: NAME, or NAME:SETTING=N,SETTING=N");
  command.add_option("--seed", options.seed, "Of the first repeat")->capture_default_str();
  command.add_option("--repeats", options.repeats, "Trials of each scenario and arm")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  command.add_flag("--json", options.json, "Print one line for each scenario and arm");
  command.add_option("--html", options.html, "Write a report to this file");
  return command;
}

int dispatch(int argc, char** argv) {
  CLI::App app{"Breaks Redis servers that it starts itself, and measures what callers go through.",
               "precog-drill"};
  app.require_subcommand(1);
  app.add_subcommand("demo", "Watch callers with and without precog, for 20 s")->callback(run_demo);

  Options for_run;
  add_contest_command(app, "run", "Hold the contest between precog and its rivals", 100, for_run)
      .callback([&] { run(for_run); })
      ->add_option("--sweep", for_run.saved_sweep, "Saved output of sweep --json, for the curve");

  Options for_sweep;
  add_contest_command(
      app, "sweep", "Try each rival's settings, and time a Sentinel (--arm sentinel)", 1, for_sweep)
      .callback([&] { sweep(for_sweep); });

  Options saved;
  auto& report = *app.add_subcommand("report", "Show saved results again")->callback([&] {
    if (saved.saved_contest.empty() && saved.saved_sweep.empty()) {
      throw std::invalid_argument{"report needs --contest or --sweep"};
    }
    show(read_if_named(saved.saved_contest), read_if_named(saved.saved_sweep), saved);
  });
  report.add_option("--contest", saved.saved_contest, "Saved output of run --json");
  report.add_option("--sweep", saved.saved_sweep, "Saved output of sweep --json");
  report.add_option("--html", saved.html, "Write a report to this file");
  report.add_option("--svg", saved.svg, "Write the curve to this file");
  report.add_flag("--markdown", saved.markdown, "Print the tables as Markdown");

  // The agent of the strategy "static", which the drill starts as a child process.
  AgentOptions agent{.deadline = std::chrono::floor<std::chrono::milliseconds>(deadline)};
  int silence_ms = 0;
  int limit_percent = 0;
  int status = 0;
  auto& hidden = *app.add_subcommand("static-agent")->group("")->callback([&] {
    status = run_agent([&] { return agent; },
                       [&](auto, const auto&) {
                         return std::make_unique<ThresholdModel>(silence_ms * 1ms, limit_percent);
                       });
  });
  hidden.add_option("--redis", agent.redis)->required();
  hidden.add_option("--listen", agent.listen)->required();
  hidden.add_option("--silence", silence_ms)->required();
  hidden.add_option("--limit", limit_percent)->required();

  app.parse_complete_callback([&] {
    if (!hidden.parsed()) defer_interrupts();
    lab::allow_many_descriptors();
  });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  return status;
}

}  // namespace
}  // namespace precog::drill

int main(int argc, char** argv) {
  try {
    return precog::drill::dispatch(argc, argv);
  } catch (const precog::drill::Interrupted& interrupted) {
    // Everything is cleaned up by now, and a shell should see the signal.
    std::signal(interrupted.signal, SIG_DFL);
    std::raise(interrupted.signal);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "precog-drill: %s\n", error.what());
  }
  return 1;
}
