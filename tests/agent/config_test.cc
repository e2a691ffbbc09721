#include <catch2/catch.hpp>
#include <csignal>
#include <format>
#include <ranges>

#include "common/text.h"
#include "tests/agent/run_precog.h"
#include "tests/agent/watched_redis.h"
#include "tools/lab/scratch_directory.h"

namespace precog {
namespace {

RunResult check_config(std::string_view text) {
  const lab::ScratchDirectory folder;
  return run_precog({"agent", "--config", folder.write("precog.toml", text), "--check"});
}

// An agent that runs from a file, and one subscriber that stays with it.
struct ConfiguredAgent {
  explicit ConfiguredAgent(const std::string& text, std::vector<std::string> flags = {})
      : agent{(flags.insert(flags.end(), {"--config", folder.write("precog.toml", text)}), flags)} {
  }

  // Returns once the agent has logged `words` once more.
  void reload(const std::string& text, const std::string& words = "reloaded") {
    const std::size_t seen = agent.log().size();
    folder.write("precog.toml", text);
    agent.process().signal(SIGHUP);
    REQUIRE(lab::eventually([&] { return agent.log().find(words, seen) != std::string::npos; }));
  }

  Verdict await(const lab::RedisServer& redis, const lab::VerdictRecorder::Condition& condition) {
    std::optional<Verdict> verdict;
    const bool met = lab::eventually([&] {
      verdict = watcher.subscription().verdict(redis.address());
      return verdict && condition(*verdict);
    });
    INFO(agent.log());
    REQUIRE(met);
    return *verdict;
  }

  bool lost_agent() const {
    return std::ranges::any_of(
        watcher.changes(), [](const auto& change) { return change.verdict.cause == "agent_lost"; });
  }

  lab::ScratchDirectory folder;
  lab::AgentProcess agent;
  lab::VerdictRecorder watcher{{.agents = {agent.address()}, .heartbeat = 10s}};
};

bool is_ok(const Verdict& verdict) { return verdict.state == State::ok; }

}  // namespace

TEST_CASE("a configuration file is valid however it was saved") {
  for (const std::string text : {
           "redis = ['a:1', 'b:2']\ndeadline = '50ms'\nshadow = true\n",
           "\xEF\xBB\xBFredis = \"a:1\"\r\nlisten = 7000\r\nrecord_limit = '1 GB' # Windows\r\n",
           "redis = 'A:1'\n[shard-deadline]\n'redis://a:1/3' = '20 ms'",
           "sentinel = 'a'\nshard-deadline = {'my set' = '1s'}",
       }) {
    const RunResult ran = check_config(text);
    CHECK(ran.errors.empty());
    CHECK(ran.status == 0);
  }
}

TEST_CASE("a bad configuration file is refused with its line and cause, and no password") {
  std::string deep = "a";
  while (deep.size() < 65'000) deep += ".a";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"redis = 'a'\n\ndeadlin = '1s'", "line 3: unknown key deadlin; the nearest is deadline"},
      {"redis = 'a'\npassword = 'hunter2'", "the nearest is password-file"},
      {"'redis://:hunter2@a' = 1", "line 1: unknown key;"},
      {"redis = [\n'a',\n'redis://:hunter2@b:0']", "line 3: redis: the port"},
      {"redis = redis://:hunter2@a", "line 1"},
      {"redis = 'a'\nuser = truhunter2", "line 2"},
      {"redis = 'a'\ndeadline = 100", "line 2: deadline: give a time with its unit"},
      {"redis = 'a'\ndeadline = ['1s']", "line 2: deadline: give one TIME"},
      {"redis = 'a'\nshadow = 'maybe'", "line 2: shadow: give true or false"},
      {"redis = 'a'\nstate-dir = 'x'\nstate_dir = 'y'", "state-dir is given twice"},
      {"redis = 'a'\n[shard-deadline]\n'b:1' = '1s'", "no shard is named b:1"},
      {"redis = 'a'\n[shard-deadline]\na = '1h'", "line 3: shard-deadline: give a time"},
      {"redis = 'a'\nmodel = 'missing.toml'", "missing.toml"},
      {"redis = 'a'\nwebhook = 'hunter2'", "line 2"},
      {"redis = 'a'\nstate-dir = '/dev/null/a/b'", "cannot write"},
      {"", "nothing to watch"},
      {std::string{"\xFF\xFEr\0", 4}, "save it as UTF-8"},
      {deep + " = 1", "limit of 8,000 dots"},
      {std::string(70'000, '#'), "limit of 64 KB"},
  };
  for (const auto& [text, words] : mistakes) {
    const RunResult ran = check_config(text);
    CHECK(ran.status == 1);
    CHECK_THAT(ran.errors, Catch::Contains(words) && !Catch::Contains("unter"));
    CHECK(std::ranges::count(ran.errors, '\n') == 1);
  }
}

TEST_CASE("flags outrank the file, whose paths start from its own folder") {
  const lab::RedisServer redis{{"--requirepass", "hunter2"}};
  ConfiguredAgent run{std::format("redis = '{}'\ndeadline = '1s'", redis.address()),
                      {"--deadline", "20s"}};
  run.await(redis, [](const Verdict& verdict) { return verdict.cause == "auth"; });
  run.folder.write("secret", "hunter2\r\n");
  run.reload(
      std::format("redis = '{}'\ndeadline = '2s'\npassword-file = 'secret'", redis.address()));
  CHECK(run.await(redis, is_ok).deadline == 20s);
}

TEST_CASE("a reload adds and removes shards, and a bad file changes nothing") {
  const lab::RedisServer stays;
  const lab::RedisServer leaves;
  const lab::RedisServer arrives;
  const auto listing = [&](const lab::RedisServer& other, std::string_view rest) {
    return std::format("redis = ['{}', '{}']\ndeadline = '30s'\n{}", stays.address(),
                       other.address(), rest);
  };
  ConfiguredAgent run{listing(leaves, "shadow = true")};
  const Verdict before = run.await(stays, is_ok);
  CHECK(before.shadow);

  run.reload(listing(arrives, "shadow = maybe"), "the old configuration stays in force");
  run.reload(listing(arrives, "record = '/dev/null/traces'"), "the old configuration stays");
  CHECK(probes_pass(leaves, 10));
  CHECK(calls_of(arrives, "ping") == 0);

  run.reload(
      listing(arrives, std::format("[shard-deadline]\n'localhost:{}' = '20s'", arrives.port())));
  CHECK(run.await(arrives, is_ok).deadline == 20s);
  CHECK(run.watcher.await(State::blind, "unknown_shard").verdict.shard == leaves.address());
  const Verdict after = run.await(stays, [](const Verdict& verdict) { return !verdict.shadow; });
  CHECK(after.deadline == 30s);
  CHECK(after.epoch == before.epoch);
  CHECK_FALSE(run.lost_agent());
}

TEST_CASE("a cut stands through a reload that changes the deadline, and the trace replays it") {
  lab::RedisServer redis;
  const auto with_deadline = [&](std::string_view deadline) {
    return std::format(
        "redis = '{0}'\ndeadline = '1m'\nrecord = 'traces'\nshard-deadline = {{'{0}' = '{1}'}}",
        redis.address(), deadline);
  };
  ConfiguredAgent run{with_deadline("30s")};
  run.await(redis, is_ok);
  run.reload(with_deadline("100ms"));
  redis.process().signal(SIGSTOP);
  run.await(redis, [](const Verdict& verdict) {
    return verdict.state == State::cut && verdict.risk == 1;
  });
  const std::size_t changes = run.watcher.changes().size();
  run.reload(with_deadline("90ms"));
  run.await(redis, [](const Verdict& verdict) { return verdict.deadline == 90ms; });
  CHECK(std::ranges::none_of(run.watcher.changes() | std::views::drop(changes), is_ok,
                             &lab::VerdictRecorder::Change::verdict));

  run.agent.process().signal(SIGTERM);
  REQUIRE(run.agent.process().wait(30s) == 0);
  const RunResult replay = run_precog({"replay", run.folder.path() / "traces", "--json"});
  const auto cuts = [](const std::string& lines, std::string_view mark) {
    std::vector<std::string> ages;
    for (const auto line : split(lines, '\n')) {
      const auto age = line.find("no answer for ");
      if (!line.contains(mark) || age == std::string::npos) continue;
      ages.emplace_back(line.substr(age, line.find(" ms", age) - age));
    }
    return ages;
  };
  const auto live = cuts(run.agent.log(), " cut ");
  CHECK_FALSE(live.empty());
  CHECK(cuts(replay.output, R"("state":"cut")") == live);
}

}  // namespace precog
