#include <sys/resource.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "agent/recording/recorder.h"
#include "agent/recording/state_store.h"
#include "tests/agent/watched_redis.h"
#include "tools/lab/scratch_directory.h"
#include "tools/tune/replay.h"

namespace precog::tune {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using Lines = std::vector<std::string>;

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files{fs::directory_iterator{folder}, {}};
  std::ranges::sort(files);
  return files;
}

// Replays traces, and formats the verdicts as the agent logs them.
struct Replayed {
  explicit Replayed(const fs::path& traces) {
    const auto notify = [this](const std::string& line) { notes += line + "\n"; };
    const auto on_headline = [this](const Verdict& verdict, Instant) {
      if (verdict.cause != "unreached") lines.push_back(verdict.shard + " " + summary(verdict));
    };
    score = replay(find_recordings({traces}, notify), {}, {notify, on_headline}).score;
  }

  Lines lines;
  std::string notes;
  Score score;
};

Lines logged_verdicts(const lab::AgentProcess& agent, const std::string& shard) {
  Lines lines;
  std::istringstream log{agent.log()};
  for (std::string line; std::getline(log, line);) {
    const auto at = line.find(": " + shard + " ");
    if (at == std::string::npos || line.contains(" resumes from ")) continue;
    lines.push_back(line.substr(at + 2));
  }
  return lines;
}

// Waits for two flushes of the trace, so that the second includes every sample from before the
// call.
bool await_flushes(const fs::path& traces) {
  const auto size = [&] { return fs::file_size(files_in(traces).back()); };
  for (int flush = 0; flush < 2; ++flush) {
    if (!lab::eventually([&, before = size()] { return size() != before; })) return false;
  }
  return true;
}

struct CommandResult {
  explicit CommandResult(std::vector<std::string> arguments) {
    const lab::ScratchDirectory directory;
    arguments.insert(arguments.begin(), lab::sibling_program("precog"));
    status =
        lab::Process{arguments, {directory.path() / "out", directory.path() / "err"}}.wait(60s);
    output = directory.read("out");
    errors = directory.read("err");
  }

  std::optional<int> status;
  std::string output;
  std::string errors;
};

// Writes to a Recorder as the agent would, one batch a second. The samples are random so that they
// hardly compress.
struct RecorderFeed {
  RecorderFeed(const fs::path& folder, std::uint64_t limit_bytes, std::uint64_t run = 1)
      : recorder{folder, limit_bytes, {.run = run, .deadline = 100ms}} {
    recorder.open(0, {});
    recorder.write(number++, {.starts = {{.name = "shard"}}});
  }

  void pass(int seconds) {
    for (; seconds > 0; --seconds) {
      trace::TraceBatch batch;
      const Instant now{1s * number};
      for (int i = 0; i < 50; ++i) {
        batch.events.push_back(
            {0, now, models::PrimaryOffset{std::ssize(batch.events) + random()}});
      }
      recorder.write(number++, batch);
      if (recorder.wants_opening()) recorder.open(number, {.starts = {{0, "shard", now}}});
    }
  }

  agent::Recorder recorder;
  std::uint64_t number = 0;
};

double seconds_in(const Replayed& replayed) { return replayed.score.shard_days * 86'400; }

}  // namespace

// The first release recorded this from a real server, through DEBUG SLEEP 0.5 and then a spell of
// min-replicas-to-write 1. Never regenerate it.
TEST_CASE("a trace of the first release replays to its cuts") {
  const Replayed replayed{FIXTURES "v1_faults.trace"};
  Lines cuts;
  std::ranges::copy_if(replayed.lines, std::back_inserter(cuts),
                       [](const std::string& line) { return line.contains(" cut "); });
  REQUIRE(cuts.size() == 2);
  CHECK_THAT(cuts[0], Contains("cut reads,writes (stall)"));
  CHECK_THAT(cuts[1], Contains("cut writes (too_few_replicas)"));
  CHECK_THAT(replayed.lines.back(), Contains(" ok"));
  CHECK(replayed.notes.empty());
}

TEST_CASE("replay gives the live verdicts, across a restart from saved state and a kill -9") {
  lab::RedisServer redis{{"--requirepass", "secret-password"}};
  const lab::ScratchDirectory directory;
  const fs::path traces = directory.path() / "traces";
  Watch watch{{"--redis", "redis://:secret-password@" + redis.address(), "--shadow", "--record",
               traces, "--state-dir", directory.path() / "state", "--model",
               directory.write("model", "version = 1\nfloor_ms = 20")}};
  const auto cause_faults = [&] {
    watch.watcher.await(State::ok);
    for (const char* microseconds : {"30000", "40000", "250000", "35000"}) {
      redis.call({"EVAL", lab::busy_script, "1", "secret-key", microseconds, "secret-value"});
      REQUIRE(probes_pass(redis, 10));
    }
    redis.call({"CONFIG", "SET", "maxmemory", "1"});
    CHECK(watch.watcher.await(State::cut, "memory").verdict.shadow);
    redis.call({"CONFIG", "SET", "maxmemory", "0"});
    watch.watcher.await(State::ok);
  };
  cause_faults();
  watch.agent.process().signal(SIGTERM);
  REQUIRE(watch.agent.process().wait(20s) == 0);
  CHECK(Replayed{traces}.lines == logged_verdicts(watch.agent, redis.address()));

  watch.watcher.await(State::blind);
  watch.agent.restart();
  cause_faults();
  CHECK_THAT(watch.agent.log(), Contains("resumes from"));
  const Lines before_the_end = logged_verdicts(watch.agent, redis.address());
  REQUIRE(await_flushes(traces));
  const Lines live = logged_verdicts(watch.agent, redis.address());
  watch.agent.process().signal(SIGKILL);
  watch.agent.process().wait(20s);

  // Each may hold a last verdict that the other lacks.
  Replayed replayed{traces};
  REQUIRE_FALSE(before_the_end.empty());
  REQUIRE(replayed.lines.size() >= before_the_end.size());
  const auto shared = std::min(std::ssize(live), std::ssize(replayed.lines));
  CHECK(Lines(replayed.lines.begin(), replayed.lines.begin() + shared) ==
        Lines(live.begin(), live.begin() + shared));
  CHECK_THAT(replayed.notes, Contains("cut short"));
  CHECK(replayed.score.by_cause.at("memory").count == 2);

  lab::Process unpack{{"zstdcat", "-r", traces}, {directory.path() / "plain", "/dev/null"}};
  unpack.wait(20s);
  CHECK_THAT(directory.read("plain"), Contains("eval") && !Contains("secret"));

  const CommandResult json{{"replay", traces, "--json"}};
  CHECK(json.status == 0);
  CHECK_THAT(json.output, Catch::StartsWith("{") && Catch::EndsWith("}\n") &&
                              Contains(R"("scopes":["growth"],"cause":"memory")"));
}

TEST_CASE("a trace whose earlier files are gone still replays with what the shard had learned") {
  lab::RedisServer redis;
  const lab::ScratchDirectory traces;
  Watch watch{{"--redis", redis.address(), "--record", traces.path(), "--record-limit", "64KB"}};
  watch.watcher.await(State::ok);
  while (files_in(traces.path()).size() < 2) redis.call({"DEBUG", "SLEEP", "0.03"});
  REQUIRE(probes_pass(redis, 200));
  redis.call({"DEBUG", "SLEEP", "0.3"});
  REQUIRE(probes_pass(redis, 10));
  watch.agent.process().signal(SIGTERM);
  REQUIRE(watch.agent.process().wait(20s) == 0);

  const Replayed whole{traces.path()};
  CHECK(whole.notes.empty());
  CHECK(whole.lines == logged_verdicts(watch.agent, redis.address()));

  fs::remove(files_in(traces.path()).front());
  const Replayed rest{traces.path()};
  CHECK_THAT(rest.notes, Contains("are missing"));
  // With no history it would be cut at the floor.
  const auto last_stall = [](const Lines& lines) {
    const auto found = std::ranges::find_last_if(
        lines, [](const std::string& line) { return line.contains("(stall): no answer"); });
    REQUIRE_FALSE(found.empty());
    return found.front();
  };
  REQUIRE(rest.score.incidents().count > 0);
  CHECK(last_stall(rest.lines) == last_stall(whole.lines));
}

TEST_CASE("a full disk stops the recording, is reported, and leaves the verdicts alone") {
  lab::RedisServer redis;
  const lab::ScratchDirectory traces;
  Watch watch{{"--redis", redis.address(), "--record", traces.path()}, patient_deadline};
  watch.watcher.await(State::ok);
  // Above the size of the agent's log, which this limits too.
  const rlimit full{1600, 1600};
  REQUIRE(prlimit(watch.agent.process().pid(), RLIMIT_FSIZE, &full, nullptr) == 0);
  REQUIRE(lab::eventually([&] { return Contains("has stopped").match(watch.agent.log()); }));
  redis.process().signal(SIGKILL);
  watch.watcher.await(State::cut, "down");
  CHECK_FALSE(Replayed{traces.path()}.lines.empty());
}

TEST_CASE("traces stay within their limit, and other files are left alone") {
  constexpr std::uint64_t limit = 64 << 10;
  const lab::ScratchDirectory directory;
  const fs::path kept = directory.write("precog-outage.trace", std::string(limit, 'x'));
  for (const std::uint64_t run : {1, 2}) {
    RecorderFeed feed{directory.path(), limit, run};
    for (int second = 0; second < 400; ++second) {
      feed.pass(1);
      std::uint64_t used = 0;
      for (const auto& file : files_in(directory.path())) {
        if (file != kept) used += fs::file_size(file);
      }
      REQUIRE(used <= limit);
      if (run == 2) REQUIRE(used > limit * 2 / 3);
    }
  }
  CHECK(fs::exists(kept));
  CHECK(find_recordings({directory.path()}, ignore).at(0).header.run == 2);
}

TEST_CASE("a gap, damage or a foreign file costs only its own part") {
  const lab::ScratchDirectory directory;
  {
    RecorderFeed feed{directory.path(), 1 << 20};
    feed.pass(100);
    feed.number += 50;
    feed.pass(600);
  }
  const auto files = files_in(directory.path());
  REQUIRE(files.size() >= 4);
  CHECK(seconds_in(Replayed{directory.path()}) == Approx(100 + 599));

  std::string bytes = directory.read(files[1]);
  bytes.replace(bytes.size() / 2, 8, "garbage!");
  directory.write(files[1], bytes);
  directory.write("copy", directory.read(files[2]));
  directory.write("notes.txt", "hello");
  directory.write("empty", "");
  const Replayed replayed{directory.path()};
  CHECK_THAT(replayed.notes, Contains("the rest of " + files[1].string() + ": it is damaged") &&
                                 Contains("notes.txt: it is not a precog trace") &&
                                 Contains("empty: ") && Contains("the same samples"));
  CHECK((seconds_in(replayed) > 500 && seconds_in(replayed) < 650));
}

TEST_CASE("saved state is used only for its own deadline, and a bad file is set aside") {
  const lab::ScratchDirectory directory;
  agent::StateStore store{directory.path()};
  store.save({{"unix:/run/../a.sock", 100ms, {.taken_at = Instant{1s}}}});
  CHECK(store.load("unix:/run/../a.sock", 100ms).taken_at);
  CHECK_FALSE(store.load("unix:/run/../a.sock", 250ms).taken_at);
  CHECK_FALSE(store.load("other:1", 100ms).taken_at);

  const fs::path file = directory.write(files_in(directory.path()).at(0), "nonsense");
  CHECK_FALSE(store.load("unix:/run/../a.sock", 100ms).taken_at);
  CHECK(directory.read(file.string() + ".unread") == "nonsense");
}

TEST_CASE(
    "tune writes the current parameters when it has too little data, and refuses bad arguments") {
  const lab::ScratchDirectory directory;
  const std::string trace = directory.path() / "trace";
  const std::string model = directory.path() / "model";
  fs::copy(FIXTURES "v1.trace", trace);
  const CommandResult tune{{"tune", trace, "--out", model, "--report", directory.path() / "page"}};
  CHECK(tune.status == 0);
  CHECK_THAT(tune.output, Contains("Too little data") && Contains("changed the load"));
  CHECK_THAT(directory.read("model"), Contains("floor_ms = 17.5"));
  CHECK_THAT(directory.read("page"), Contains("<svg"));

  const auto fails_with = [](const Lines& arguments, const std::string& message) {
    const CommandResult command{arguments};
    CHECK(command.status == 1);
    CHECK_THAT(command.errors, Contains(message));
  };
  fails_with({"tune", trace, "--out", trace}, "one of the traces");
  fails_with({"replay", model}, "found no trace");
  fails_with({"replay", trace + "s"}, "no such file");
  fails_with({"replay", trace, "--model", directory.write("bad", "version = 1\nx = 1")}, "line 2");
}

}  // namespace precog::tune
