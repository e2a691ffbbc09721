#include <catch2/catch.hpp>
#include <utility>

#include "common/file_io.h"
#include "tools/lab/scratch_directory.h"
#include "trace/batch_codec.h"
#include "trace/model_file.h"
#include "trace/record_framing.h"
#include "trace/state_file.h"

namespace precog::trace {
namespace {

using namespace models;
using Catch::Contains;

// The fixtures were written by the first release from the three examples below. Never regenerate
// them.
LearnedState example_learned_state() {
  LearnedState learned{.taken_at = Instant{900s},
                       .periodic = {.stalls = {{Instant{880s}, 250ms}},
                                    .recurrences = {{{Instant{910s}, 30ms, 240ms}, 30s, 1}}}};
  auto& history = learned.stalls[std::to_underlying(StallKind::sleeping)];
  history.reached[7] = 2.5F;
  history.outlasted[7] = 0.75F;
  history.harmless_peak = 33ms;
  history.as_of = Instant{890s};
  return learned;
}

Parameters example_parameters() {
  Parameters parameters;
  parameters.cut_risk = 0.55;
  parameters.prior_weight = 2;
  parameters.floor = 17'500us;
  parameters.peak_margin = 1.25;
  parameters.peak_half_life = 10min;
  parameters.overload_share = 0.7;
  double tenths = 0;
  using enum StallKind;
  for (const auto kind : {unknown, running, starved, sleeping, disk_wait, stopped}) {
    parameters.tail[std::to_underlying(kind)] = ++tenths / 10;
  }
  return parameters;
}

std::vector<Event> example_events() {
  Info first;
  first[InfoField::used_memory] = 5'000'000'000;
  first[InfoField::clients] = 12;
  first[InfoField::syncing] = 0;
  Info second;
  second[InfoField::used_memory] = 4'000'000'000;
  second[InfoField::max_clients] = 100;
  const std::vector<Sample> samples{
      ConnectionStatus{ConnectionStatus::Kind::refused, "Connection refused"},
      Tick{true},
      first,
      ProbePending{1ms},
      ProbePending{6ms, true, MainThread{ThreadState::disk_wait, 2ms, 0}},
      second,
      ProbePending{8ms, true, MainThread{ThreadState::stopped}},
      ProbeReply{9ms},
      Tick{false},
      WriteProbeResult::too_few_replicas,
      ServerConfig{{{60, 1000}}, 100, 64, 1, 2, 3, 4},
      HostStats{.memory_free = 7, .disk_free = 0, .steal_percent = 3},
      LatencyReport{true, "keys", 300ms, 2s},
      LatencyReport{false, "fork", 20ms},
      PrimaryOffset{1000},
      PrimaryOffset{900}};
  std::vector<Event> events;
  for (const Sample& sample : samples) {
    for (const std::uint32_t shard : {0, 7}) {
      events.push_back({shard, Instant{1000s + 1234us * std::ssize(events)}, sample});
    }
  }
  return events;
}

void check_example(const LearnedState& learned, Duration shift = {}) {
  const auto& history = learned.stalls[std::to_underlying(StallKind::sleeping)];
  CHECK(learned.taken_at == Instant{900s} + shift);
  CHECK((history.reached[7] == 2.5F && history.outlasted[7] == 0.75F));
  CHECK((history.harmless_peak == 33ms && history.as_of == Instant{890s} + shift));
  CHECK(learned.periodic.stalls.at(0).began == Instant{880s} + shift);
  const auto& [next, period, misses] = learned.periodic.recurrences.at(0);
  CHECK(
      (next.due == Instant{910s} + shift && next.length == 240ms && period == 30s && misses == 1));
}

void write_example(const std::filesystem::path& path) {
  TraceWriter writer{path, {42, 0, 5h, 100ms, true, example_parameters()}};
  writer.write({.starts = {{0, "a:1", Instant{999s}, example_learned_state()}, {7, "b:2"}}});
  for (const Event& event : example_events()) writer.write({.events = {event}});
}

// Reads as much of the file as it can. Returns whether the file was complete.
bool read_events(const std::filesystem::path& path, std::vector<Event>& events) try {
  TraceReader reader{path};
  for (TraceBatch batch; reader.read(batch);) {
    events.insert(events.end(), batch.events.begin(), batch.events.end());
  }
  return reader.finished();
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace

TEST_CASE("a trace gives back all that was written, now and by the first release") {
  const lab::ScratchDirectory directory;
  write_example(directory.path() / "new");
  for (const auto& path : {directory.path() / "new", {FIXTURES "v1.trace"}}) {
    TraceReader reader{path};
    const TraceHeader& header = reader.header();
    CHECK((header.run == 42 && header.wall_offset == 5h && header.deadline == 100ms));
    CHECK((header.shadow && header.parameters == example_parameters()));
    TraceBatch opening;
    REQUIRE(reader.read(opening));
    CHECK(opening.starts.at(1).name == "b:2");
    check_example(opening.starts.at(0).learned_state);

    std::vector<Event> events;
    CHECK(read_events(path, events));
    CHECK(events == example_events());
  }
}

TEST_CASE("a trace gives back every outcome of the probes of new clients and keys") {
  std::vector<Event> written{{0, Instant{1s}, PrimaryOffset{5, 40ms}}};
  for (int kind = 0; kind <= std::to_underlying(ConnectionStatus::Kind::last_slot); ++kind) {
    const ConnectionStatus status{static_cast<ConnectionStatus::Kind>(kind), "why"};
    written.push_back({0, Instant{2s}, NewClientStatus{status}});
  }
  for (int kind = 0; kind <= std::to_underlying(KeyProbeResult::Kind::denied); ++kind) {
    const KeyProbeResult result{static_cast<KeyProbeResult::Kind>(kind), "why"};
    written.push_back({0, Instant{3s}, result});
  }
  const lab::ScratchDirectory directory;
  TraceWriter{directory.path() / "trace", {.deadline = 100ms}}.write(
      {.starts = {{0, "a:1"}}, .events = written});
  std::vector<Event> events;
  read_events(directory.path() / "trace", events);
  CHECK(events == written);
}

TEST_CASE("a trace that is cut or damaged at any byte gives only true samples") {
  const lab::ScratchDirectory directory;
  const std::string whole = read_small_file(FIXTURES "v1.trace");
  const auto truth = example_events();
  const auto true_samples_in = [&](const std::string& bytes) {
    std::vector<Event> events;
    const bool finished = read_events(directory.write("trace", bytes), events);
    REQUIRE(events.size() <= truth.size());
    REQUIRE(std::equal(events.begin(), events.end(), truth.begin()));
    if (finished) REQUIRE(events.size() == truth.size());
    return events.size();
  };
  std::size_t before_it = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CAPTURE(at);
    const std::size_t count = true_samples_in(whole.substr(0, at));
    REQUIRE(count >= std::exchange(before_it, count));
    std::string damaged = whole;
    damaged[at] ^= 0x10;
    REQUIRE(true_samples_in(damaged) >= count);
  }
  CHECK(before_it == truth.size());
}

TEST_CASE("INFO fields are matched by name, and what a later release adds is skipped") {
  stored::TraceHeader header;
  for (const char* name : {"keys", "not_yet_invented", "run_id"}) header.add_info_fields(name);
  stored::Batch wire;
  wire.add_starts();
  for (const auto kind : {static_cast<stored::Batch::Kind>(99), stored::Batch::INFO}) {
    wire.add_kind(kind);
    wire.add_shard(0);
    wire.add_elapsed_us(10);
  }
  wire.add_info_changes(3);
  for (const int field : {0, 1, 2}) {
    wire.add_info_field(field);
    wire.add_info_rise(101 + field);
  }
  Info info;
  info[InfoField::keys] = 100;
  info[InfoField::run_id] = 102;
  TraceBatch batch;
  BatchDecoder{header}.decode(wire, batch);
  CHECK(batch.events == std::vector<Event>{{0, Instant{20us}, info}});

  wire.add_kind(stored::Batch::ANSWER);
  CHECK_THROWS_WITH(BatchDecoder{header}.decode(wire, batch), "it is damaged");
}

TEST_CASE("a state file keeps its times across a reboot") {
  const std::string written = serialize_state({"a:1", 100ms, example_learned_state()}, 5h);
  for (const std::string& bytes : {written, read_small_file(FIXTURES "v1.state")}) {
    const ShardState state = parse_state(bytes, 6h);
    CHECK((state.shard == "a:1" && state.deadline == 100ms));
    check_example(state.learned_state, -1h);
  }
  CHECK_THROWS_WITH(parse_state(written.substr(0, 200), 0s), "it is damaged");

  stored::ShardState later;
  later.set_version(2);
  std::string bytes = "precog state\n";
  append_record(bytes, 0, later.SerializeAsString());
  CHECK_THROWS_WITH(parse_state(bytes, 0s), Contains("version 2"));
}

TEST_CASE("a model file reads the same however it was saved") {
  CHECK(load_model(FIXTURES "v1.toml") == example_parameters());
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : model_text(example_parameters())) {
    windows += c == '\n' ? "\r\n" : std::string{c};
  }
  CHECK(parse_model(windows) == example_parameters());

  Parameters odd;
  odd.cut_risk = 1.0 / 3;
  odd.floor = 12'345us;
  CHECK(parse_model(model_text(odd)) == odd);
  CHECK(parse_model("version = 1") == Parameters{});
}

TEST_CASE("a bad model file is refused with the line and the cause") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"", "line 1: \"version = 1\" is missing"},
      {"\nversion = 2", "line 2: version must be the number 1"},
      {"version = 1\ncut_risk = 40", "line 2: cut_risk must be a number from 0 to 1"},
      {"version = 1\ncut_risk = nan", "line 2: cut_risk must be a number"},
      {"version = 1\nfloor_ms = \"12ms\"", "line 2: floor_ms must be a number"},
      {"version = 1\n\nflor_ms = 12", "line 3: the name is not one of cut_risk"},
      {"version = 1\n[tail]\nfloor_ms = 12", "line 3: the name is not one of unknown"},
      {"version = 1\ntail = 1", "line 2: tail must be a table"},
      {"version = 1\ncut_risk = 0,4", "line 2: "},
      {"version = 1\ncut_risk = 0.4\ncut_risk = 0.5", "line 3: "},
  }));
  CHECK_THROWS_WITH(parse_model(text), Catch::StartsWith(message));
}

TEST_CASE("a model file that cannot be read is named") {
  CHECK_THROWS_WITH(load_model(FIXTURES "absent"), Contains("absent: No such file"));
  CHECK_THROWS_WITH(load_model(FIXTURES), Contains("Is a directory"));
  CHECK_THROWS_WITH(load_model("/dev/zero"), Contains("over the limit"));
}

}  // namespace precog::trace
