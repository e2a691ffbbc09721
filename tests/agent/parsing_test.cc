#include <catch2/catch.hpp>

#include <format>

#include "host/local_process.h"
#include "redis/samples/info_parser.h"
#include "redis/samples/latency_reports.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"

namespace precog::agent {

using models::InfoField;

TEST_CASE("a bad line of INFO loses that line only") {
  const auto info = parse_info(
                        "# Server\r\nexecutable:/a:b,c\r\nrole:active-replica\r\nmaxmemory:-1\r\n"
                        "used_memory:18446744073709551615\r\nno colon\r\nconnected_clients:7\n"
                        "connected_clients:x\r\nmax_clients:64\r\n# Keyspace\r\n"
                        "db0:keys=5,expires=2,avg_ttl=0,subexpiry=0\r\ndb12:keys=9,expires=0\r\n")
                        .info;
  CHECK(info[InfoField::is_replica] == 0);
  CHECK(info[InfoField::clients] == 7);
  CHECK(info[InfoField::max_clients] == 64);
  CHECK(info[InfoField::keys] == 14);
  CHECK(info[InfoField::expiring_keys] == 2);
  CHECK(info[InfoField::largest_table] == 9);
  CHECK_FALSE(info[InfoField::max_memory]);
  CHECK_FALSE(info[InfoField::used_memory]);
  CHECK_FALSE(parse_info("role:replica").info[InfoField::keys]);
}

TEST_CASE("reports and settings are read from a real server, each report once") {
  const lab::RedisServer redis{{"--latency-monitor-threshold", "100", "--slowlog-log-slower-than",
                                "100000", "--save", "60 5", "--client-output-buffer-limit",
                                "pubsub 1g 0 0"}};
  LatencyReports reports;
  const auto seconds = std::stoll(redis.call({"TIME"}).elements[0].text);
  const auto slow_log = [&] {
    return reports.from_slow_log(redis.call({"SLOWLOG", "GET"}), seconds);
  };
  const auto latency = [&] {
    return reports.from_latency(redis.call({"LATENCY", "LATEST"}), seconds);
  };
  CHECK(latency().empty());
  redis.call({"DEBUG", "SLEEP", "0.11"});
  const auto old = slow_log();
  REQUIRE(old.size() == 1);
  CHECK(old[0].name == "debug");
  CHECK(old[0].length >= 110ms);
  CHECK(old[0].ago.has_value());
  CHECK(latency().at(0).name == "command");
  CHECK(slow_log().empty());
  CHECK(latency().empty());

  models::ServerConfig settings;
  for (const auto name : config_names) apply_config(redis.call({"CONFIG", "GET", name}), settings);
  CHECK(settings.save_rules == std::vector<models::ServerConfig::SaveRule>{{60, 5}});
  CHECK(settings.pubsub_buffer_limit == 1'000'000'000);
  CHECK(settings.rewrite_percentage == 100);
}

TEST_CASE("reports may gain columns") {
  ReplyReader reader{1000};
  reader.feed("*1\r\n*6\r\n+fork\r\n:100\r\n:7\r\n:9\r\n:16\r\n:2\r\n");
  CHECK(LatencyReports{}.from_latency(reader.next().value(), 100).at(0).length == 7ms);
  reader.feed("*1\r\n*7\r\n:1\r\n:100\r\n:20000\r\n*1\r\n+KEYS\r\n+a:1\r\n+\r\n:2\r\n");
  CHECK(LatencyReports{}.from_slow_log(reader.next().value(), 100).at(0).name == "keys");
}

TEST_CASE("a PID is trusted only if it is that server's") {
  lab::RedisServer redis;
  lab::RedisServer twin;
  const auto believes = [&](pid_t claimed) {
    LocalProcess process;
    auto connection = redis.connect();
    for (int i = 0; i < 30 && !process.pid(); ++i) {
      process.before_info();
      process.after_info(claimed, parse_info(connection.call({"INFO"}).text).cpu_time);
      std::this_thread::sleep_for(10ms);
    }
    return process.read_main_thread().has_value();
  };
  CHECK(believes(redis.process().pid()));
  CHECK_FALSE(believes(twin.process().pid()));
  CHECK_FALSE(believes(getpid()));
}

TEST_CASE("a thread's state is read past any name") {
  const auto state = [](const char* letter, int flags) {
    const auto stat = std::format("7 (a) R (b) {} 1 7 7 0 -1 {} 0 0 0", letter, flags);
    return parse_main_thread(stat, "5000 1 1\n", "").value().state;
  };
  CHECK(state("D", 0x400000) == models::ThreadState::disk_wait);
  CHECK(state("T", 0) == models::ThreadState::stopped);
  CHECK(state("R", 0x400004) == models::ThreadState::exiting);
  CHECK_FALSE(parse_main_thread("", "", ""));
  // Only reads show that others are being served.
  CHECK(parse_main_thread("7 (a) R 1 7 7 0 -1 0", "1 1 1", "syscr: 3\nsyscw: 40\n")->io_calls == 3);
}

}  // namespace precog::agent
