// Each parser must either accept damaged input or refuse it in its documented way. The sanitizer
// builds catch memory errors and overflow.
#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <format>
#include <ranges>

#include "host/host_reader.h"
#include "host/local_process.h"
#include "host/proc_files.h"
#include "redis/samples/info_parser.h"
#include "redis/samples/latency_reports.h"
#include "redis/topology.h"
#include "tests/fuzz/mutate.h"
#include "tools/cli/agent_command.h"
#include "tools/cli/config_file.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/scratch_directory.h"
#include "tools/tune/replay.h"
#include "trace/model_file.h"
#include "trace/record_framing.h"
#include "trace/state_file.h"

namespace precog {
namespace {

using Damage = std::function<std::string(const std::string&)>;

// Runs `parse` on intact input, and then on `tries` damaged inputs for each rapidcheck case.
// `parse` returns whether it got a useful result, or throws a `Refusal`; any other exception fails
// the test. Returns how many damaged inputs it accepted. The caller should check that count, or a
// parser that refused all damage would leave the assertions in `parse` unexercised.
template <typename Refusal = std::monostate>
[[nodiscard]] int fuzz(int tries, const std::function<bool(const Damage&)>& parse) {
  REQUIRE(parse([](const std::string& intact) { return intact; }));
  int accepted = 0;
  const auto property = [&] {
    std::mt19937_64 random{
        *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()))};
    for (int i = 0; i < tries; ++i) {
      bool changed = false;
      const auto damage = [&](const std::string& text) {
        std::string result = damaged(text, random);
        changed |= result != text;
        return result;
      };
      try {
        if (parse(damage) && changed) ++accepted;
      } catch (const Refusal&) {
        continue;
      }
    }
  };
  CHECK(rc::check(property));
  return accepted;
}

std::string encoded(const Reply& reply, const Damage& damage) {
  if (reply.type == Reply::Type::integer) {
    return std::format(":{}\r\n", damage(std::to_string(reply.integer)));
  }
  if (reply.type != Reply::Type::array) {
    const std::string text = damage(reply.text);
    return std::format("${}\r\n{}\r\n", text.size(), text);
  }
  std::string bytes = std::format("*{}\r\n", reply.elements.size());
  for (const Reply& element : reply.elements) bytes += encoded(element, damage);
  return bytes;
}

void expect_valid(const Verdict& verdict) {
  RC_ASSERT(verdict.risk >= 0 && verdict.risk <= 1);
  RC_ASSERT(verdict.fraction >= 0 && verdict.fraction <= 1);
  RC_ASSERT((verdict.state == State::cut) == !verdict.scopes.empty());
}

Instant at(int tick) { return Instant{1h + tick * models::tick_interval}; }

}  // namespace

TEST_CASE("damaged addresses are refused without their password, or name a server") {
  const std::string url =
      GENERATE("rediss://user:hunter2%2F@[::1]:6380/3?name=a&db=4",
               "unix://:hunter2@/run/redis.sock?db=2", "Cache.internal:6379", "::1:26379");
  CAPTURE(url);
  const int accepted = fuzz(20, [&](const Damage& damage) {
    std::string name;
    try {
      name = parse_redis_address(damage(url)).endpoint.name();
    } catch (const std::invalid_argument& error) {
      RC_ASSERT(!std::string_view{error.what()}.contains("unter"));
      return false;
    }
    if (!name.starts_with("unix:")) RC_ASSERT(parse_redis_address(name).endpoint.name() == name);
    return true;
  });
  CHECK(accepted > 0);
}

TEST_CASE("damaged replies of a real server leave the verdict valid") {
  const lab::RedisServer redis{{"--maxmemory", "50mb", "--latency-monitor-threshold", "1", "--save",
                                "60 5", "--appendonly", "yes"}};
  redis.call({"DEBUG", "SLEEP", "0.02"});
  redis.call({"SET", "key", "value"});
  const std::string info = redis.call({"INFO"}).text;
  const std::array replies{redis.call({"SLOWLOG", "GET"}), redis.call({"LATENCY", "LATEST"}),
                           redis.call({"CONFIG", "GET", "save"}),
                           redis.call({"CONFIG", "GET", "auto-aof-rewrite-percentage"}),
                           redis.call({"CONFIG", "GET", "client-output-buffer-limit"})};
  const int accepted = fuzz(1, [&](const Damage& damage) {
    models::Engine engine{100ms, {}};
    engine.observe(at(0), models::ConnectionStatus{models::ConnectionStatus::Kind::serving});
    models::ServerConfig settings;
    bool read_info = false;
    bool read_save_rules = false;
    bool read_report = false;
    for (const int tick : std::views::iota(0, 15)) {
      models::wake_until(engine, at(tick), [](Instant) {});
      const models::Info parsed = parse_info(damage(info)).info;
      read_info |= parsed.is(models::InfoField::used_memory);
      engine.observe(at(tick), parsed);
      expect_valid(engine.verdict());
      ReplyReader reader{1 << 20};
      const std::string bytes = encoded(replies.at(tick % replies.size()), damage);
      try {
        reader.feed(tick % 3 == 0 ? damage(bytes) : bytes);
        const Reply reply = reader.next().value_or(Reply{});
        apply_config(reply, settings);
        read_save_rules |= !settings.save_rules.empty();
        engine.observe(at(tick), settings);
        for (const auto& reports : {LatencyReports{}.from_slow_log(reply, 1 << 30),
                                    LatencyReports{}.from_latency(reply, 1 << 30)}) {
          read_report |= !reports.empty();
          for (const auto& report : reports) engine.observe(at(tick), report);
        }
      } catch (const ConnectionError& error) {
        RC_ASSERT(error.kind() == ConnectionError::Kind::protocol);
      }
    }
    return read_info && read_save_rules && read_report;
  });
  CHECK(accepted > 0);
}

TEST_CASE("a damaged topology holds only slots that exist") {
  const std::string nodes =
      "a1 127.0.0.1:7000@17000,one myself,master - 0 0 1 connected 0-8000 [9->-b2]\n"
      "b2 ::1:7001@17001 master,fail - 5 6 2 disconnected 8001 8002-16383\n"
      "c3 :0@0 slave,noaddr a1 0 7 1 connected\nd4 127.0.0.1:7003@17003 slave b2 0 7 2 connected\n";
  const int accepted = fuzz(20, [&](const Damage& damage) {
    bool read_slots = false;
    for (const Group& group : parse_cluster(damage(nodes), {}, {}).groups) {
      read_slots |= !group.slots.empty();
      for (const auto [first, last] : group.slots) RC_ASSERT(first <= last && last < slot_count);
    }
    return read_slots;
  });
  CHECK(accepted > 0);
}

TEST_CASE("damaged /proc files leave the verdict valid") {
  std::map<std::string, std::string> files{{"proc/7/cgroup", "0::/a/b\n"},
                                           {"sys/fs/cgroup/a/memory.max", "1000000\n"},
                                           {"sys/fs/cgroup/a/memory.current", "900000\n"},
                                           {"sys/fs/cgroup/a/memory.stat", "inactive_file 5\n"},
                                           {"sys/fs/cgroup/a/cpu.stat", "throttled_usec 70\n"},
                                           {"proc/7/schedstat", "1000 2000 30\n"},
                                           {"proc/7/io", "syscr: 12\nsyscw: 13\n"}};
  files["sys/fs/cgroup/a/b/cgroup.procs"] = "7\n";
  files["proc/self/mountinfo"] = files["proc/7/mountinfo"] =
      "1 1 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:2 / /sys/fs/cgroup rw - cgroup2 none rw\n";
  files["proc/7/stat"] = read_file("/proc/self/stat").value();
  for (const std::string name : {"proc/stat", "proc/meminfo"}) {
    files[name] = read_file("/" + name).value().substr(0, 300);
  }
  const lab::ScratchDirectory root;
  const int accepted = fuzz(1, [&](const Damage& damage) {
    models::Engine engine{100ms, {}};
    engine.observe(at(0), models::ConnectionStatus{models::ConnectionStatus::Kind::serving});
    HostReader reader{7, root.path()};
    bool read_both = false;
    for (const int tick : std::views::iota(0, 3)) {
      for (const auto& [name, text] : files) root.write(name, damage(text));
      const auto host = reader.read(at(tick), {.directory = damage("/sys/fs")});
      engine.observe(at(tick), host);
      const auto thread = parse_main_thread(root.read("proc/7/stat"), root.read("proc/7/schedstat"),
                                            root.read("proc/7/io"));
      engine.observe(at(tick), models::ProbePending{(tick + 1) * 10ms, true, thread});
      expect_valid(engine.verdict());
      read_both |= host.memory_free && thread;
    }
    return read_both;
  });
  CHECK(accepted > 0);
}

TEST_CASE("a damaged model file is refused or read") {
  const std::string model = trace::model_text({});
  const int accepted = fuzz<std::runtime_error>(5, [&](const Damage& damage) {
    const auto parameters = trace::parse_model(damage(model));
    RC_ASSERT(trace::parse_model(trace::model_text(parameters)).cut_risk == parameters.cut_risk);
    return true;
  });
  CHECK(accepted > 0);
}

TEST_CASE("a damaged state file is refused or read") {
  const std::string state = read_file(FIXTURES "v1.state").value();
  // The checksum is meant to refuse these, so only the intact file has to be accepted.
  std::ignore = fuzz<std::runtime_error>(5, [&](const Damage& damage) {
    RC_ASSERT(trace::parse_state(damage(state), {}).deadline > 0s);
    return true;
  });

  // With a correct checksum, the damage reaches the decoder.
  const std::string magic = state.substr(0, state.find('\n') + 1);
  std::string_view record = std::string_view{state}.substr(magic.size());
  const std::string message{trace::take_record(record, 0).value()};
  const int accepted = fuzz<std::runtime_error>(20, [&](const Damage& damage) {
    std::string bytes = magic;
    trace::append_record(bytes, 0, damage(message));
    const trace::ShardState parsed = trace::parse_state(bytes, {});
    RC_ASSERT(trace::parse_state(trace::serialize_state(parsed, {}), {}).deadline ==
              parsed.deadline);
    return true;
  });
  CHECK(accepted > 0);
}

TEST_CASE("a damaged configuration file is refused or read") {
  const lab::ScratchDirectory folder;
  const std::string config =
      "redis = ['a:1', \"rediss://:hunter2@b:2\"]\nlisten = 7000\nrecord-limit = '5.5gb'\n"
      "shadow = true\nqueue-length = 10\n[shard-deadline]\n'a:1' = '20ms'\n";
  const int accepted = fuzz<std::runtime_error>(5, [&](const Damage& damage) {
    const cli::Command command = cli::agent_command();
    const auto values = cli::read_config(folder.write("config", damage(config)), command.options);
    RC_ASSERT(values.size() < 12U);
    return !values.empty();
  });
  CHECK(accepted > 0);
}

TEST_CASE("a damaged trace replays as far as it is whole") {
  const lab::ScratchDirectory folder;
  {
    // As it is, the fixture replays to nothing. Its shards start in the opening batch, which replay
    // uses only after a gap, and they are never reached.
    trace::TraceReader fixture{FIXTURES "v1.trace"};
    trace::TraceHeader header = fixture.header();
    header.batches_before = 1;
    trace::TraceWriter writer{folder.path() / "intact", header};
    for (trace::TraceBatch batch; fixture.read(batch);) {
      for (auto& event : batch.events) {
        if (auto* status = std::get_if<models::ConnectionStatus>(&event.sample))
          *status = {models::ConnectionStatus::Kind::serving};
      }
      writer.write(batch);
    }
  }
  const std::string trace = folder.read("intact");
  const int accepted = fuzz<std::runtime_error>(5, [&](const Damage& damage) {
    const auto found =
        tune::find_recordings({folder.write("a.trace", damage(trace))}, tune::ignore);
    bool reached = false;
    tune::replay(found, {}, {.on_headline = [&](const Verdict& verdict, Instant) {
                   expect_valid(verdict);
                   reached |= verdict.state != State::blind;
                 }});
    return reached;
  });
  CHECK(accepted > 0);
}

}  // namespace precog
