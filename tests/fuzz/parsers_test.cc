// Each parser either takes damaged input or refuses it in its documented way. The sanitizers watch
// for the rest.
#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <ranges>

#include "host/host_reader.h"
#include "host/local_process.h"
#include "host/proc_files.h"
#include "redis/samples/info_parser.h"
#include "redis/samples/latency_reports.h"
#include "redis/topology.h"
#include "tests/fuzz/damage.h"
#include "tools/cli/agent_command.h"
#include "tools/cli/config_file.h"
#include "tools/lab/redis_server.h"
#include "tools/tune/replay.h"
#include "trace/model_file.h"
#include "trace/state_file.h"

namespace precog {
namespace {

using Damage = std::function<std::string(const std::string&)>;

// Any exception but a `Refusal` fails.
template <typename Refusal = std::monostate>
bool survives(int tries, const std::function<void(const Damage&)>& parse) {
  return rc::check([&] {
    std::mt19937_64 random{
        *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()))};
    for (int i = 0; i < tries; ++i) {
      try {
        parse([&](const std::string& text) { return damaged(text, random); });
      } catch (const Refusal&) {
        continue;
      }
    }
  });
}

std::string encoded(const Reply& reply, const Damage& damage) {
  if (reply.type == Reply::Type::integer)
    return ":" + damage(std::to_string(reply.integer)) + "\r\n";
  if (reply.type != Reply::Type::array) {
    const std::string text = damage(reply.text);
    return "$" + std::to_string(text.size()) + "\r\n" + text + "\r\n";
  }
  std::string bytes = "*" + std::to_string(reply.elements.size()) + "\r\n";
  for (const Reply& element : reply.elements) bytes += encoded(element, damage);
  return bytes;
}

void expect_sound(const Verdict& verdict) {
  RC_ASSERT(verdict.risk >= 0 && verdict.risk <= 1);
  RC_ASSERT(verdict.fraction >= 0 && verdict.fraction <= 1);
  RC_ASSERT((verdict.state == State::cut) == !verdict.scopes.empty());
}

Instant at(int tick) { return Instant{1h + tick * models::tick_interval}; }

}  // namespace

TEST_CASE("damaged addresses are refused without their password, or name a server") {
  const std::array urls{"rediss://user:hunter2%2F@[::1]:6380/3?name=a&db=4",
                        "unix://:hunter2@/run/redis.sock?db=2", "Cache.internal:6379", "::1:26379"};
  CHECK(survives(20, [&](const Damage& damage) {
    for (const char* url : urls) {
      std::string name;
      try {
        name = parse_redis_address(damage(url)).endpoint.name();
      } catch (const std::invalid_argument& error) {
        RC_ASSERT(std::string_view{error.what()}.find("unter") == std::string::npos);
        continue;
      }
      if (!name.starts_with("unix:")) RC_ASSERT(parse_redis_address(name).endpoint.name() == name);
    }
  }));
}

TEST_CASE("damaged replies of a real server leave the verdict sound") {
  const lab::RedisServer redis{{"--maxmemory", "50mb", "--latency-monitor-threshold", "1", "--save",
                                "60 5", "--appendonly", "yes"}};
  redis.call({"DEBUG", "SLEEP", "0.02"});
  redis.call({"SET", "key", "value"});
  const std::string info = redis.call({"INFO"}).text;
  const std::array replies{redis.call({"SLOWLOG", "GET"}), redis.call({"LATENCY", "LATEST"}),
                           redis.call({"CONFIG", "GET", "save"}),
                           redis.call({"CONFIG", "GET", "auto-aof-rewrite-percentage"}),
                           redis.call({"CONFIG", "GET", "client-output-buffer-limit"})};
  CHECK(survives(1, [&](const Damage& damage) {
    models::Engine engine{100ms, {}};
    engine.observe(at(0), models::ConnectionStatus{models::ConnectionStatus::Kind::serving});
    models::Settings settings;
    for (const int tick : std::views::iota(0, 15)) {
      models::wake_until(engine, at(tick), [](Instant) {});
      engine.observe(at(tick), parse_info(damage(info)).info);
      expect_sound(engine.verdict());
      ReplyReader reader{1 << 20};
      const std::string bytes = encoded(replies.at(tick % replies.size()), damage);
      try {
        reader.feed(tick % 3 == 0 ? damage(bytes) : bytes);
        const Reply reply = reader.next().value_or(Reply{});
        apply_config(reply, settings);
        engine.observe(at(tick), settings);
        for (const auto& reports : {LatencyReports{}.from_slow_log(reply, 1 << 30),
                                    LatencyReports{}.from_latency(reply, 1 << 30)}) {
          for (const auto& report : reports) engine.observe(at(tick), report);
        }
      } catch (const ConnectionError& error) {
        RC_ASSERT(error.kind() == ConnectionError::Kind::protocol);
      }
    }
  }));
}

TEST_CASE("a damaged topology holds only slots that exist") {
  const std::string nodes =
      "a1 127.0.0.1:7000@17000,one myself,master - 0 0 1 connected 0-8000 [9->-b2]\n"
      "b2 ::1:7001@17001 master,fail - 5 6 2 disconnected 8001 8002-16383\n"
      "c3 :0@0 slave,noaddr a1 0 7 1 connected\nd4 127.0.0.1:7003@17003 slave b2 0 7 2 connected\n";
  CHECK(survives(20, [&](const Damage& damage) {
    for (const Group& group : parse_cluster(damage(nodes), {}, {}).groups) {
      for (const auto [first, last] : group.slots) RC_ASSERT(first <= last && last < slot_count);
    }
  }));
}

TEST_CASE("damaged /proc files leave the verdict sound") {
  std::map<std::string, std::string> files{{"proc/7/cgroup", "0::/a/b\n"},
                                           {"sys/fs/cgroup/a/memory.max", "1000000\n"},
                                           {"sys/fs/cgroup/a/memory.current", "900000\n"},
                                           {"sys/fs/cgroup/a/memory.stat", "inactive_file 5\n"},
                                           {"sys/fs/cgroup/a/cpu.stat", "throttled_usec 70\n"},
                                           {"proc/7/schedstat", "1000 2000 30\n"},
                                           {"proc/7/io", "syscr: 12\nsyscw: 13\n"}};
  files["proc/7/stat"] = read_file("/proc/self/stat").value();
  for (const std::string name : {"proc/stat", "proc/meminfo"}) {
    files[name] = read_file("/" + name).value().substr(0, 300);
  }
  const lab::ScratchDirectory root;
  CHECK(survives(1, [&](const Damage& damage) {
    models::Engine engine{100ms, {}};
    engine.observe(at(0), models::ConnectionStatus{models::ConnectionStatus::Kind::serving});
    HostReader reader{7, root.path()};
    for (const int tick : std::views::iota(0, 3)) {
      for (const auto& [name, text] : files) root.write(name, damage(text));
      engine.observe(at(tick), reader.read(at(tick)));
      const auto thread = parse_main_thread(root.read("proc/7/stat"), root.read("proc/7/schedstat"),
                                            root.read("proc/7/io"));
      engine.observe(at(tick), models::ProbePending{(tick + 1) * 10ms, true, thread});
      expect_sound(engine.verdict());
    }
  }));
}

TEST_CASE("damaged model, state and configuration files are refused or read") {
  const std::string model = trace::model_text({});
  CHECK(survives<std::runtime_error>(5, [&](const Damage& damage) {
    const auto parameters = trace::parse_model(damage(model));
    RC_ASSERT(trace::parse_model(trace::model_text(parameters)).cut_risk == parameters.cut_risk);
  }));

  const std::string state = read_file(FIXTURES "v1.state").value();
  CHECK(survives<std::runtime_error>(5, [&](const Damage& damage) {
    RC_ASSERT(trace::parse_state(damage(state), {}).deadline > 0s);
  }));

  const lab::ScratchDirectory folder;
  const std::string config =
      "redis = ['a:1', \"rediss://:hunter2@b:2\"]\nlisten = 7000\nrecord-limit = '5.5gb'\n"
      "shadow = true\nqueue-length = 10\n[shard-deadline]\n'a:1' = '20ms'\n";
  CHECK(survives<std::runtime_error>(5, [&](const Damage& damage) {
    const cli::Command command = cli::agent_command();
    RC_ASSERT(cli::read_config(folder.write("config", damage(config)), command.options).size() <
              12U);
  }));
}

TEST_CASE("a damaged trace replays as far as it is whole") {
  const std::string trace = read_file(FIXTURES "v1.trace").value();
  const lab::ScratchDirectory folder;
  CHECK(survives<std::runtime_error>(2, [&](const Damage& damage) {
    const auto found =
        tune::find_recordings({folder.write("a.trace", damage(trace))}, tune::ignore);
    tune::replay(found, {},
                 {.on_headline = [](const Verdict& verdict, Instant) { expect_sound(verdict); }});
  }));
}

}  // namespace precog
