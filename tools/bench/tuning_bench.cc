// Measures recording, replay and tuning. Each step leaves its traces in DIR for the later ones.

#include <format>
#include <fstream>
#include <map>
#include <print>

#include "common/clock.h"
#include "common/parallel_for.h"
#include "tools/bench/workload.h"
#include "tools/tune/result_text.h"

namespace precog::bench {
namespace {

namespace fs = std::filesystem;
using namespace tune;

fs::path emptied(const fs::path& folder) {
  fs::remove_all(folder);
  fs::create_directories(folder);
  return folder;
}

// Runs the precog command, and returns its time, CPU time and peak memory as table cells.
std::string run_precog(std::vector<std::string> arguments, const fs::path& output) {
  arguments.insert(arguments.begin(), lab::sibling_program("precog"));
  fs::remove(output);
  const auto began = clock_now();
  lab::Process process{arguments, {.output = output}};
  double peak_kb = 0;
  std::chrono::duration<double> cpu_time{};
  std::optional<int> status;
  while (!(status = process.wait(20ms))) {
    cpu_time = std::max<decltype(cpu_time)>(cpu_time, process.cpu_time());
    std::ifstream file{std::format("/proc/{}/status", process.pid())};
    for (std::string word; file >> word;) {
      if (word == "VmHWM:") file >> peak_kb;
    }
  }
  if (status != 0) throw std::runtime_error{"precog failed; see " + output.string()};
  const std::chrono::duration<double> took = clock_now() - began;
  return std::format("{:.2f} s|{:.2f} s|{:.0f} MB", took.count(), cpu_time.count(), peak_kb / 1024);
}

void measure_trace_size(const fs::path& folder) {
  const std::string tests = "set,get,incr,lpush,lpop";
  const std::map<std::string, Workload> workloads{
      {"idle", {[](WorkloadServer& server) { server.rest(100, 100); }}},
      {"loaded", {[&](WorkloadServer& server) { server.load({"-t", tests}); }}},
      {"pipelined", {[&](WorkloadServer& server) { server.load({"-t", tests, "-P", "16"}); }}}};
  std::println("|Shard|MB of trace per day|\n|---|---|");
  for (const auto& [name, workload] : workloads) {
    run_workload(workload, 20s, {{"--record", emptied(folder / name)}}, 1);
    const auto recordings = find_recordings({folder / name}, ignore);
    const auto bytes = static_cast<double>(fs::file_size(recordings.at(0).files.at(0)));
    std::println("|{}|{:.1f}|", name, bytes / 1e6 / replay(recordings, {}).score.shard_days);
  }
}

// A host that pauses its guests, and a reporting job. One in four of either outlasts the deadline.
void stall_at_random(WorkloadServer& server) {
  server.rest(200, 600);
  const bool is_fault = server.happens(0.25);
  if (server.happens(0.5)) return is_fault ? server.freeze(300, 450) : server.freeze(5, 60);
  is_fault ? server.sleep(300, 450) : server.sleep(20, 190);
}

void tune_unfamiliar_workload(const fs::path& folder) {
  const Workload workload{.step = stall_at_random, .shards = 6};
  const std::uint32_t seed = std::random_device{}();
  run_workload(workload, 45s, {{"--shadow", "--record", emptied(folder / "restless")}}, seed);
  run_precog({"tune", folder / "restless", "--out", folder / "tuned.toml", "--report",
              folder / "tuned.html"},
             folder / "tune.txt");
  for (std::ifstream printed{folder / "tune.txt"}; printed.peek() != EOF;) {
    std::putchar(printed.get());
  }

  // Two agents then watch the same new stalls.
  const auto logs =
      run_workload(workload, 30s,
                   {{"--record", emptied(folder / "live-default")},
                    {"--record", emptied(folder / "live-tuned"), "--model", folder / "tuned.toml"}},
                   seed + workload.shards);
  const Score before = replay(find_recordings({folder / "live-default"}, ignore), {}).score;
  const Score after = replay(find_recordings({folder / "live-tuned"}, ignore), {}).score;
  auto table = score_table({{"Live, default", before}, {"Live, tuned", after}});
  table.rows.push_back({"Cuts in the agent's log"});
  for (const std::string& log : logs) {
    int cuts = 0;
    for (std::size_t at = 0; (at = log.find(" cut ", at + 1)) != std::string::npos;) ++cuts;
    table.rows.back().push_back(std::to_string(cuts));
  }
  std::print("\n{}", as_markdown(table));
}

// The batches of a recording's first shard, with times that count from its start.
std::vector<trace::TraceBatch> first_shard(const fs::path& folder) {
  trace::TraceReader reader{find_recordings({folder}, ignore).at(0).files.at(0)};
  std::vector<trace::TraceBatch> batches;
  std::optional<Duration> origin;
  for (trace::TraceBatch batch; reader.read(batch);) {
    std::erase_if(batch.events, [](const auto& event) { return event.shard != 0; });
    if (batch.events.empty()) continue;
    origin = origin.value_or(batch.events.front().at.time_since_epoch());
    for (auto& event : batch.events) event.at -= *origin;
    batches.push_back({.events = batch.events});
  }
  return batches;
}

struct TraceShape {
  Duration length{};
  std::uint32_t shards = 1;
  int files = 1;
  Duration rare_every = 30min;
};

// Writes one run of an agent, in which each shard repeats `usual`, and now and then `rare`, if
// there is one.
void write_run(const fs::path& folder, std::uint64_t run, const TraceShape& shape,
               const std::vector<trace::TraceBatch>& usual,
               const std::vector<trace::TraceBatch>& rare = {}) {
  trace::TraceBatch opening;
  for (std::uint32_t shard = 0; shard < shape.shards; ++shard) {
    opening.starts.push_back({.shard = shard, .name = std::format("shard-{}-{}", run, shard)});
  }
  trace::TraceHeader header{.run = run, .deadline = 250ms};
  std::optional<trace::TraceWriter> writer;
  int files = 0;
  const auto write = [&](const trace::TraceBatch& batch, Duration offset) {
    const Instant now = batch.events.front().at + offset;
    if (now >= Instant{shape.length * files / shape.files} && files < shape.files) {
      writer.emplace(folder / std::format("{}-{}.trace", run, files++), header);
      writer->write(header.batches_before == 0 ? trace::TraceBatch{} : opening);
    }
    trace::TraceBatch copies;
    if (header.batches_before++ == 0) copies = opening;
    for (const auto& event : batch.events) {
      for (const auto& start : opening.starts) {
        copies.events.push_back({start.shard, event.at + offset, event.sample});
      }
    }
    writer->write(copies);
  };
  Duration next_rare = rare.empty() ? shape.length : 0s;
  for (Duration now{}; now < shape.length;) {
    const auto& part = now >= next_rare ? rare : usual;
    if (&part == &rare) next_rare += shape.rare_every;
    for (const trace::TraceBatch& batch : part) write(batch, now);
    now += part.back().events.back().at.time_since_epoch() + 50ms;
  }
}

void time_replay(const fs::path& folder) {
  std::println("|Replay of|Time|CPU|Peak memory|\n|---|---|---|---|");
  for (const auto& [name, hours] : {std::pair{"loaded", 1h}, {"loaded", 24h}, {"pipelined", 24h}}) {
    write_run(emptied(folder / "long"), 1, {hours}, first_shard(folder / name));
    std::println("|{} h, {}|{}|", hours.count(), name,
                 run_precog({"replay", folder / "long"}, folder / "replay.txt"));
  }
}

void time_tuning(const fs::path& folder) {
  const fs::path days = emptied(folder / "days");
  const auto rare = first_shard(folder / "restless");
  parallel_for(12, [&](std::size_t day) {
    write_run(days, day, {24h}, first_shard(folder / (day % 2 == 0 ? "loaded" : "pipelined")),
              rare);
  });
  std::println("|Tuning of|Time|CPU|Peak memory|\n|---|---|---|---|\n|12 shard-days|{}|",
               run_precog({"tune", days, "--out", folder / "days.toml"}, folder / "days.txt"));
}

// One shard-hour, and ten times as much in each way.
void time_growth(const fs::path& folder) {
  const auto usual = first_shard(folder / "pipelined");
  const auto rare = first_shard(folder / "restless");
  const std::vector<std::tuple<std::string, int, TraceShape>> inputs{
      {"base", 1, {1h}},    {"hours", 1, {10h}},        {"shards", 1, {1h, 10}},
      {"agents", 10, {1h}}, {"files", 1, {1h, 1, 100}}, {"more files", 1, {1h, 1, 1000}}};
  std::println("|Agents|Shards|Hours|Files|Replay|CPU|Peak memory|Tune|CPU|Peak memory|");
  std::println("|---|---|---|---|---|---|---|---|---|---|");
  for (auto [name, agents, shape] : inputs) {
    shape.rare_every = 5min;  // So that even one hour has enough to tune on.
    const fs::path traces = emptied(folder / "growth" / name);
    for (int run = 0; run < agents; ++run) write_run(traces, run, shape, usual, rare);
    std::println(
        "|{}|{}|{}|{}|{}|{}|", agents, agents * shape.shards, shape.length / 1h,
        agents * shape.files, run_precog({"replay", traces}, folder / "replay.txt"),
        run_precog({"tune", traces, "--out", folder / "growth.toml"}, folder / "growth.txt"));
  }
}

}  // namespace
}  // namespace precog::bench

int main(int argc, char** argv) try {
  using namespace precog::bench;
  const std::map<std::string, void (*)(const fs::path&)> steps{{"size", measure_trace_size},
                                                               {"unlike", tune_unfamiliar_workload},
                                                               {"speed", time_replay},
                                                               {"scale", time_tuning},
                                                               {"growth", time_growth}};
  if (argc != 3 || !steps.contains(argv[1])) {
    throw std::invalid_argument{
        "usage: tuning_bench size|unlike|speed|scale|growth DIR, in that order"};
  }
  steps.at(argv[1])(argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
