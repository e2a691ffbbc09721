// Remakes models/defaults.h. It records the scenarios that DIR lacks, and fits the parameters to
// them from the present defaults.

#include <format>
#include <print>

#include "common/file_io.h"
#include "tools/bench/workload.h"
#include "tools/lab/sample_builder.h"
#include "tools/tune/result_text.h"
#include "trace/model_file.h"

namespace precog::bench {
namespace {

namespace fs = std::filesystem;
using namespace tune;
using enum models::ThreadState;
using lab::SampleBuilder;

constexpr Duration deadline = 100ms;
constexpr auto recording_length = 12s;
// An assumption, and on the high side, so that it does not favour late cuts.
constexpr double faults_per_shard_day = 10;

struct Scenario {
  const char* name;
  bool held_out;
  bool is_fault;
  Workload workload;
};

// Without INFO the agent learns no PID, as on a managed service.
const std::vector<std::string> no_proc{"--rename-command", "INFO", ""};

Workload stalls(void (WorkloadServer::*stall)(double, double), double least, double most,
                const std::vector<std::string>& server_arguments = {}) {
  const auto step = [=](WorkloadServer& server) {
    server.rest(150, 650);
    (server.*stall)(least, most);
  };
  return {step, server_arguments};
}

Workload loaded(const char* pipeline, int shards = 1) {
  return {
      [=](WorkloadServer& server) { server.load({"-t", "set,get,lpush,lpop", "-P", pipeline}); },
      {},
      shards};
}

void save_often(WorkloadServer& server) {
  server.redis.call({"DEBUG", "POPULATE", "100000"});
  server.redis.call({"BGSAVE"});
  server.rest(1000, 2000);
}

std::vector<Scenario> scenarios() {
  return {{"load", false, false, loaded("1")},
          {"crowded-host", false, false, loaded("16", 3)},
          {"short-scripts", false, false, stalls(&WorkloadServer::script, 2, 12)},
          {"harmless-scripts", false, false, stalls(&WorkloadServer::script, 20, 40)},
          {"harmless-sleeps", false, false, stalls(&WorkloadServer::sleep, 5, 30)},
          {"long-scripts", false, true, stalls(&WorkloadServer::script, 120, 400)},
          {"freezes", false, true, stalls(&WorkloadServer::freeze, 120, 400)},
          {"deep-pipelines", true, false, loaded("128")},
          {"snapshots", true, false, {save_often}},
          {"managed-scripts", true, false, stalls(&WorkloadServer::script, 5, 50, no_proc)},
          {"long-sleeps", true, true, stalls(&WorkloadServer::sleep, 120, 400)},
          {"managed-freezes", true, true, stalls(&WorkloadServer::freeze, 120, 400, no_proc)}};
}

// Runs the engine with some parameters on synthetic stalls.
class StallSimulation {
 public:
  explicit StallSimulation(const Parameters& parameters) : engine_{deadline, parameters} {}

  // The probe's age when the stall was cut, or the deadline if it was not.
  Duration cut_age(const SampleBuilder::Stall& stall) {
    const Instant began = script_.now;
    script_.stall(stall);
    script_.rest(200ms + 1ms * (random_() % 400));
    Duration age = deadline;
    for (const auto& [at, sample] : std::exchange(script_.samples, {})) {
      engine_.observe(at, sample);
      if (engine_.verdict().state == State::cut) age = std::min(age, at - began);
    }
    return age;
  }

  int cuts_among(int count, Duration least, Duration most, SampleBuilder::Stall stall) {
    int cuts = 0;
    for (int i = 0; i < count; ++i) {
      stall.length = least + 1us * (random_() % (most - least).count());
      cuts += static_cast<int>(cut_age(stall) < deadline);
    }
    return cuts;
  }

 private:
  models::Engine engine_;
  SampleBuilder script_;
  std::mt19937 random_{1};
};

// What precog promises with its defaults, at this deadline.
bool keeps_promises(const Parameters& parameters) {
  constexpr Duration prompt = 14ms;
  for (const auto state : {std::optional{runnable}, {sleeping}, {stopped}, {}}) {
    const SampleBuilder::Stall fault{150ms, state};
    const Duration limit = state == stopped ? 1ms : prompt;
    if (StallSimulation{parameters}.cut_age(fault) > limit) return false;

    // A noisy period: a busy server and, where /proc can tell it apart, waits for a CPU.
    StallSimulation noisy{parameters};
    noisy.cuts_among(200, 1ms, 8ms, {{}, state == stopped ? runnable : state});
    if (state) noisy.cuts_among(20, 5ms, 30ms, {{}, runnable, 0});
    if (noisy.cut_age(fault) > limit) return false;
  }
  for (const auto state : {std::optional{runnable}, {}}) {
    StallSimulation simulation{parameters};
    simulation.cuts_among(40, 20ms, 40ms, {{}, state});
    if (simulation.cuts_among(40, 20ms, 40ms, {{}, state}) > 4) return false;
    if (simulation.cut_age({150ms, state}) > 65ms) return false;
  }
  // Replay cannot see the control loop that shedding starts, so that is left as it is.
  return StallSimulation{parameters}.cut_age({35ms, runnable, 0}) == deadline &&
         parameters.overload_share == Parameters{}.overload_share;
}

// Healthy time counts as recorded, and faults are scaled down to their rate in production.
RecordingWeights select(const std::vector<Recording>& recordings, bool held_out) {
  const auto all = scenarios();
  double healthy_days = 0;
  double faults = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].held_out != held_out) continue;
    const Score score = replay({recordings[i]}, {}).score;
    if (all[i].is_fault) faults += score.incidents().count;
    if (!all[i].is_fault) healthy_days += score.shard_days;
  }
  RecordingWeights selection(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].held_out != held_out) continue;
    selection[i] =
        TimeWeights::whole(all[i].is_fault ? faults_per_shard_day * healthy_days / faults : 1);
  }
  return selection;
}

std::string header_text(const Parameters& parameters) {
  std::string text =
      "#pragma once\n\n// Written by `./dev bench defaults DIR`. docs/tuning.md says how they are "
      "fitted.\nnamespace precog::models::defaults {\n\n";
  for (const auto& setting : trace::parameter_specs()) {
    text +=
        std::format("inline constexpr double {} = {};\n", setting.name, setting.get(parameters));
  }
  for (const auto& [kind, name] : trace::stall_kinds) {
    text += std::format("inline constexpr double tail_{} = {};\n", name,
                        parameters.tail[static_cast<std::size_t>(kind)]);
  }
  return text + "\n}  // namespace precog::models::defaults\n";
}

void remake(const fs::path& folder) {
  if (!keeps_promises({})) throw std::runtime_error{"the present defaults break a promise"};
  const auto print_progress = [](const std::string& line) { std::println(stderr, "{}", line); };
  std::vector<Recording> recordings;
  for (const Scenario& scenario : scenarios()) {
    const fs::path traces = folder / scenario.name;
    if (!fs::exists(traces)) {
      print_progress(std::format("recording {}", scenario.name));
      run_workload(scenario.workload, recording_length,
                   {{"--shadow", "--deadline", "100ms", "--record", traces}}, recordings.size());
    }
    recordings.push_back(find_recordings({traces}, print_progress).at(0));
  }
  const DataSplit split{select(recordings, false), select(recordings, true)};
  const TuningGoal goal{.admits = keeps_promises};
  const TuningResult tuning = tune::tune(recordings, LateProbeLog{recordings, deadline}, split, {},
                                         deadline, goal, print_progress);
  std::println("{}\n{}\n{}", as_markdown(held_out_table(tuning)),
               as_markdown(parameter_table(tuning)), conclusion(tuning, goal));
  write_file_atomically(PRECOG_DEFAULTS_FILE, header_text(tuning.chosen()));
}

}  // namespace
}  // namespace precog::bench

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument{"usage: defaults_bench DIR"};
  precog::bench::remake(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
