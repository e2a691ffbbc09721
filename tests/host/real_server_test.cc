#include <algorithm>
#include <catch2/catch.hpp>
#include <ranges>

#include "host/host_reader.h"
#include "host/local_process.h"
#include "redis/samples/info_parser.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/verdict_recorder.h"

namespace precog {

TEST_CASE("the main thread's reads are evidence only on a server without I/O threads") {
  if (!std::filesystem::exists("/proc/self/io")) {
    WARN("TEST_SKIPPED: this kernel does not count I/O");
    return;
  }
  const int threads = GENERATE(1, 2);
  lab::RedisServer redis{{"--io-threads", std::to_string(threads)}};
  auto connection = redis.connect();
  LocalProcess process;
  CHECK(lab::eventually([&] {
    process.before_info();
    const auto [info, pid, cpu_time] = parse_info(connection.call({"INFO"}).text);
    process.after_info(pid, cpu_time);
    const auto thread = process.read_main_thread();
    return thread && thread->io_calls.has_value() == (threads == 1);
  }));
}

TEST_CASE("an overloaded server with I/O threads is shed in part, and not cut as stalled") {
  // A busy machine can double the waits, which rightly earns a whole cut. Going by the main
  // thread's reads would earn one in every trial.
  const auto trial_keeps_one_cut = [] {
    const lab::RedisServer redis{{"--io-threads", "2"}};
    const lab::AgentProcess agent{{"--redis", redis.address(), "--deadline", "250ms"}};
    lab::VerdictRecorder recorder{{.agents = {agent.address()}}};
    recorder.await(State::ok);
    auto connection = redis.connect();
    const auto await_commands = [&](int count) {
      const auto commands = [&] {
        return lab::info_number(connection.call({"INFO", "stats"}), "total_commands_processed");
      };
      const double goal = commands() + count;
      REQUIRE(lab::eventually([&] { return commands() >= goal; }));
    };
    // The agent reads /proc only after its first few INFOs.
    await_commands(500);

    // These commands take the same time however little CPU the server gets.
    const lab::Process load{{"redis-benchmark", "-p", std::to_string(redis.port()), "-c", "22",
                             "DEBUG", "SLEEP", "0.01"},
                            {}};
    const auto is_shed = [&] {
      const auto verdict = recorder.subscription().verdict(redis.address());
      return verdict && verdict->cause == "overload" && verdict->fraction < 1;
    };
    if (!lab::eventually(is_shed, 5s)) return false;
    const auto seen = recorder.changes().size();
    await_commands(120);
    return std::ranges::none_of(recorder.changes() | std::views::drop(seen),
                                [](const auto& change) { return change.verdict.cause == "stall"; });
  };
  bool passed = false;
  for (int trial = 0; trial < 5 && !passed; ++trial) passed = trial_keeps_one_cut();
  CHECK(passed);
}

TEST_CASE("a real server's dump is measured under its own name") {
  lab::RedisServer redis{{"--dbfilename", "shard 1.rdb"}};
  redis.directory().write("dump.rdb", "another server's");
  redis.call({"DEBUG", "POPULATE", "1000"});
  redis.call({"SAVE"});
  const auto host = HostReader{redis.process().pid()}.read({}, {.dump_file = "shard 1.rdb"});
  CHECK(host.dump_size == std::ssize(redis.directory().read("shard 1.rdb")));
  CHECK(host.disk_size > 0);
}

}  // namespace precog
