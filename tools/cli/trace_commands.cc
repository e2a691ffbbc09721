#include "tools/cli/trace_commands.h"

#include <unistd.h>

#include <format>
#include <print>

#include "common/file_io.h"
#include "tools/cli/print.h"
#include "tools/tune/html_report.h"
#include "tools/tune/result_text.h"
#include "trace/model_file.h"

namespace precog::cli {
namespace {

// An empty path or a deadline of zero means none was given.
struct TraceArguments {
  std::vector<std::string> traces;
  std::string model;
  std::chrono::milliseconds deadline{};
  std::string report;

  bool json = false;

  std::string out;
  double budget = 1;
  std::uint64_t seed = 1;
};

using namespace tune;

void print_progress(const std::string& line) {
  std::println(stderr, "precog: {}", printable(line));
}

ReplayOverrides variation_of(const TraceArguments& options) {
  ReplayOverrides variation;
  if (!options.model.empty()) variation.parameters = trace::load_model(options.model);
  if (options.deadline > 0ms) variation.deadline = options.deadline;
  return variation;
}

// Called before the long work, so that a mistyped path wastes no time and overwrites no trace.
void check_output(const std::filesystem::path& path, const std::vector<Recording>& recordings) {
  if (path.empty()) return;
  const auto refuse = [&](const char* cause) {
    throw std::runtime_error{std::format("cannot write {}: {}", path.string(), cause)};
  };
  if (is_directory(path)) refuse("it is a folder");
  if (!is_directory(absolute(path).parent_path())) refuse("its folder does not exist");
  if (!exists(path) && access(absolute(path).parent_path().c_str(), W_OK) != 0)
    refuse("its folder is not writable");
  for (const Recording& recording : recordings) {
    for (const auto& file : recording.files) {
      std::error_code absent;
      if (equivalent(path, file, absent)) refuse("it is one of the traces");
    }
  }
}

int run_replay(const TraceArguments& options) {
  const ReplayOverrides variation = variation_of(options);
  const auto recordings = find_recordings(options.traces, print_progress);
  check_output(options.report, recordings);

  ChangePrinter printer{options.json};
  ReplayCallbacks commentary{.notify = print_progress};
  commentary.on_headline = [&](const Verdict& verdict, Instant wall_time) {
    printer.print(verdict, std::chrono::system_clock::time_point{wall_time.time_since_epoch()});
  };
  if (!options.json) {
    commentary.on_event = [](const ReplayEvent& episode) {
      std::println("  => {}  {}  {}", time_of(episode), printable(episode.shard),
                   describe(episode));
    };
  }
  const ReplayResult result = replay(recordings, variation, commentary);

  std::FILE* const stream = options.json ? stderr : stdout;
  std::print(stream, "\n{}\n", as_text(score_table({{"Replay", result.score}})));
  if (!result.score.by_cause.empty()) {
    std::print(stream, "{}\n", as_text(incident_table(result.score)));
  }
  std::print(stream, "{}\n", replay_caveat);
  if (!options.report.empty()) {
    write_file_atomically(options.report, replay_page(recordings, variation, result));
  }
  return 0;
}

int run_tune(const TraceArguments& options) {
  const auto [parameters, deadline] = variation_of(options);
  const auto recordings = find_recordings(options.traces, print_progress);
  check_output(options.out, recordings);
  if (options.out == options.report) throw std::runtime_error{"--out and --report are one file"};
  check_output(options.report, recordings);

  print_progress("reading the traces");
  const LateProbeLog excerpts{recordings, deadline, print_progress};
  const DataSplit split = split_by_time(excerpts, recordings.size(), options.seed);
  const TuningGoal goal{.budget = options.budget, .seed = options.seed};
  const Parameters current = parameters.value_or(recordings.back().header.parameters);
  const TuningResult tuning =
      tune::tune(recordings, excerpts, split, current, deadline, goal, print_progress);
  write_file_atomically(options.out, trace::model_text(tuning.chosen()));

  std::println("\n{}", as_text(held_out_table(tuning)));
  if (tuning.found != current) std::println("{}", as_text(parameter_table(tuning)));
  std::println("{}\n{}\nWrote {}", conclusion(tuning, goal), replay_caveat, options.out);
  if (!options.report.empty()) {
    print_progress("drawing the report");
    write_file_atomically(options.report,
                          tuning_page(recordings, excerpts, split, tuning, deadline, goal));
  }
  return 0;
}

std::vector<Option> with_trace_options(TraceArguments& given, std::vector<Option> options) {
  options.insert(options.end(),
                 {list("TRACES", "PATH", given.traces, "Files or folders from --record").required(),
                  text("--model", "FILE", given.model, "In place of the recorded parameters"),
                  duration("--deadline", given.deadline, 5ms, 1min, "In place of the recorded one"),
                  text("--report", "FILE", given.report, "Write an HTML page too")});
  return options;
}

}  // namespace

Command replay_command() {
  const auto given = std::make_shared<TraceArguments>();
  std::vector options{
      toggle("--json", given->json, "Verdicts as in watch; the score goes to stderr")};
  return {"replay", "Judge traces again, and score the cuts",
          with_trace_options(*given, std::move(options)), [given] { return run_replay(*given); }};
}

Command tune_command() {
  const auto given = std::make_shared<TraceArguments>();
  std::vector options{
      text("--out", "FILE", given->out, "The model file to write").required(),
      number("--budget", given->budget, 0, 1e6, "Needless cuts to allow per shard-day"),
      count("--seed", given->seed, 0, "Of the search and of the choice of held-out data")};
  return {"tune", "Fit the model to traces", with_trace_options(*given, std::move(options)),
          [given] { return run_tune(*given); }};
}

}  // namespace precog::cli
