#include <google/protobuf/util/json_util.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <tools/cli/doctor.pb.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <csignal>
#include <set>

#include "common/clock.h"
#include "common/text.h"
#include "tests/agent/watched_redis.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog {
namespace {

using Catch::Contains;
using Words = std::vector<std::string>;

// One run of `precog doctor`.
struct DoctorRun {
  explicit DoctorRun(Words arguments, const Words& environment = {}) {
    const lab::ScratchDirectory folder;
    arguments.insert(arguments.begin(), {lab::sibling_program("precog"), "doctor"});
    status = lab::Process{arguments, {folder.path() / "out", folder.path() / "err", environment}}
                 .wait(60s)
                 .value();
    output = folder.read("out");
    errors = folder.read("err");
    if (output.starts_with('{')) {
      REQUIRE(google::protobuf::util::JsonStringToMessage(output, &report).ok());
    }
  }

  // The check's findings, or why it was not made.
  std::string result_of(const std::string& check) const {
    std::string text;
    for (const auto& finding : report.findings()) {
      if (finding.check() == check) text += finding.severity() + ": " + finding.summary() + "\n";
    }
    for (const auto& unchecked : report.unchecked()) {
      if (unchecked.check() == check) text += "unchecked: " + unchecked.reason();
    }
    return text;
  }

  bool passed(const std::string& check) const {
    return std::ranges::contains(report.passed(), check);
  }

  int status = 0;
  std::string output;
  std::string errors;
  cli::DoctorReport report;
};

DoctorRun examine(const lab::RedisServer& redis) { return DoctorRun{{redis.address(), "--json"}}; }

}  // namespace

TEST_CASE("a default server gets advice alone, and is sent only cheap reads") {
  const lab::RedisServer redis{{"--slowlog-log-slower-than", "0", "--slowlog-max-len", "1000"}};
  const DoctorRun first{{redis.address(), "--json", "--deadline", patient_deadline}};
  INFO(first.output << first.errors);
  CHECK(first.status == 0);
  CHECK_THAT(first.result_of("dangerous_commands"), Contains("advice") && Contains("FLUSHALL"));
  CHECK_THAT(first.result_of("latency_monitor"), Contains("advice"));
  CHECK_THAT(first.result_of("eviction"), Contains("no maxmemory"));
  CHECK(first.passed("fragmentation"));
  CHECK(first.passed("swap"));  // So the process was found to be local.

  const std::set<std::string> allowed{"INFO",       "CONFIG GET",     "SLOWLOG GET",
                                      "ACL USERS",  "LATENCY LATEST", "ACL GETUSER",
                                      "ACL DRYRUN", "COMMAND INFO"};
  const Reply log = redis.call({"SLOWLOG", "GET", "1000"});
  REQUIRE(log.elements.size() > 20);
  for (const Reply& entry : log.elements) {
    const auto& words = entry.elements.at(3).elements;
    const std::string command =
        words[0].text == "INFO" ? "INFO" : words[0].text + " " + words.at(1).text;
    CHECK(allowed.contains(command));
    if (command == "CONFIG GET")
      CHECK_THAT(words.at(2).text, !Catch::Matches(".*(\\*|pass|auth).*"));
  }
  CHECK_THAT(DoctorRun{{redis.address()}}.output,
             Contains("Fix: CONFIG SET latency-monitor-threshold 10") && Contains("ACL SETUSER"));
}

TEST_CASE("a misconfigured server's faults are found, and none of its secrets is printed") {
  const lab::RedisServer redis{{"--requirepass", "hunter2", "--latency-monitor-threshold", "1",
                                "--rename-command", "EVAL", "hunter3", "--maxclients", "50",
                                "--zset-max-listpack-entries", "50000"}};
  redis.call({"DEBUG", "POPULATE", "130000", "hunter4"});
  redis.call({"KEYS", "hunter5*"});
  redis.call({"hunter3", lab::busy_script, "1", "hunter6", "60000"});
  redis.call({"DEBUG", "SLEEP", "0.3"});
  redis.call({"ACL", "SETUSER", "\x1b[2J\xff", "on", "nopass", "~*", "+keys"});
  const auto used = std::llround(lab::info_number(redis.call({"INFO", "memory"}), "used_memory"));
  redis.call({"CONFIG", "SET", "maxmemory", std::to_string(used / 2)});

  const DoctorRun json{{"redis://:hunter2@" + redis.address(), "--json"}};
  INFO(json.output << json.errors);
  CHECK(json.status == 4);
  CHECK(json.report.findings(0).check() == "eviction");
  CHECK(json.report.findings(0).figures().fields().at("keys").number_value() == 130'000);
  CHECK_THAT(json.result_of("linear_commands"), Contains("KEYS is O(n) and has run once"));
  CHECK_THAT(json.result_of("slow_log"),
             Contains("warning: DEBUG held up") && Contains("A command"));
  CHECK_THAT(json.result_of("encodings"), Contains("50000"));
  CHECK_THAT(json.result_of("dangerous_commands"),
             Contains(R"("\x1b[2J\xff", which needs no password, may run KEYS.)"));
  const DoctorRun text{{redis.address()}, {"PRECOG_PASSWORD=hunter2"}};
  CHECK(text.status == 4);
  CHECK_THAT(lower_case(json.output + text.output), !Contains("hunter") && !Contains("\x1b"));

  redis.call({"SLOWLOG", "RESET"});
  redis.call({"ACL", "SETUSER", "default", "-slowlog"});
  CHECK_THAT(DoctorRun({redis.address(), "--json"}, {"PRECOG_PASSWORD=hunter2"})
                 .result_of("latency_events"),
             Contains("warning: The event \"command\""));
}

TEST_CASE("a failed save and a lowered file limit are found on a real server") {
  lab::RedisServer redis{{"--save", "3600 1"}};
  redis.call({"PING"});  // It has looked for a dump by now.
  const rlimit files{1024, 1024};
  REQUIRE(prlimit(redis.process().pid(), RLIMIT_NOFILE, &files, nullptr) == 0);
  std::filesystem::create_directory(redis.directory().path() / "dump.rdb");
  redis.call({"BGSAVE"});
  CHECK(lab::eventually([&] { return examine(redis).status == 4; }));
  CHECK_THAT(examine(redis).result_of("persistence"), Contains("MISCONF"));
  CHECK_THAT(examine(redis).result_of("file_limit"), Contains("1024"));
  redis.call({"CONFIG", "SET", "save", ""});
  CHECK(examine(redis).passed("persistence"));
}

TEST_CASE("a server in another PID namespace or behind a proxy has no host checks") {
  // It answers INFO in the name of this process, and hangs up on anything else.
  const lab::ReservedPort port;
  REQUIRE(listen(port.fd(), 8) == 0);
  std::thread proxy{[&] {
    const std::string info = "process_id:" + std::to_string(getpid()) +
                             "\r\nused_cpu_sys:99999.5\r\nmaxclients:10\r\nconnected_clients:9\r\n";
    const std::string reply = "$" + std::to_string(info.size()) + "\r\n" + info + "\r\n";
    while (const Descriptor client{accept4(port.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      for (std::array<char, 4096> request{};
           read(client.get(), request.data(), request.size() - 1) > 0 &&
           std::string_view{request.data()}.starts_with("*1\r\n$4\r\nINFO");) {
        send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
      }
    }
  }};
  const DoctorRun proxied{{port.address(), "--json"}};
  shutdown(port.fd(), SHUT_RDWR);
  proxy.join();
  CHECK(proxied.status == 3);
  CHECK_THAT(proxied.result_of("connections"), Contains("9 of 10"));
  CHECK_THAT(proxied.result_of("encodings"), Contains("unchecked: on CONFIG GET"));
  for (const char* check : {"fork_headroom", "swap", "file_limit", "huge_pages", "interrupts"}) {
    CHECK_THAT(proxied.result_of(check), Contains("not shown to be a process here"));
  }
}

TEST_CASE("commands that are renamed or denied are not reported as allowed") {
  const lab::RedisServer redis{
      {"--rename-command", "FLUSHALL", "", "--rename-command", "KEYS", "k"}};
  CHECK_THAT(
      examine(redis).result_of("dangerous_commands"),
      Contains("FLUSHDB") && !Contains("FLUSHALL") && !Contains("KEYS") && !Contains("MODULE"));
  redis.call({"ACL", "SETUSER", "default", "-@dangerous", "+info", "+acl", "+shutdown"});
  CHECK_THAT(examine(redis).result_of("dangerous_commands"), Contains("may run SHUTDOWN."));
}

TEST_CASE("on a managed service it says what it could not check, and why") {
  const lab::RedisServer redis{{"--rename-command", "CONFIG", "", "--rename-command", "ACL", "",
                                "--user", "default", "on", "nopass", "+@all", "-slowlog"}};
  const DoctorRun managed = examine(redis);
  CHECK(managed.status == 0);
  CHECK(managed.result_of("encodings") ==
        "unchecked: the server refuses CONFIG GET (unknown command)");
  CHECK(managed.result_of("slow_log") == "unchecked: the server refuses SLOWLOG GET (NOPERM)");
  CHECK_THAT(managed.result_of("dangerous_commands"),
             Contains("unknown who may run FLUSHALL") && !Contains("CONFIG"));
  CHECK_THAT(managed.result_of("eviction"), Contains("no maxmemory"));
}

TEST_CASE("a backlog is compared with the measured write rate") {
  const lab::RedisServer primary{
      {"--repl-backlog-size", "16kb", "--repl-diskless-sync-delay", "0"}};
  const lab::RedisServer replica{{"--replicaof", "127.0.0.1", std::to_string(primary.port())}};
  REQUIRE(primary.connect().call({"WAIT", "1", "20000"}).integer == 1);
  const std::jthread writer{[&](const std::stop_token& stop) {
    auto connection = primary.connect();
    for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
      connection.call({"SET", "key", std::string(20'000, 'x')});
    }
  }};
  CHECK(lab::eventually(
      [&] { return examine(primary).result_of("backlog").starts_with("warning"); }));
  CHECK_THAT(examine(replica).report.server(), Contains("replica"));
}

TEST_CASE("a server that cannot be examined is an error, and no report") {
  lab::RedisServer redis{{"--requirepass", "right"}};
  const lab::ReservedPort nobody;
  const auto fails = [](const std::string& url, const char* words) {
    const DoctorRun failed{{url, "--json"}};
    CHECK(failed.status == 1);
    CHECK(failed.output.empty());
    CHECK_THAT(failed.errors, Contains(words) && !Contains("hunter2"));
  };
  fails(nobody.address(), "nothing listens there");
  fails("redis://:hunter2@" + redis.address(), "rejected the user or password");
  fails("http://:hunter2@" + redis.address(), "scheme");
  redis.call({"ACL", "SETUSER", "default", "-info"});
  fails("redis://:right@" + redis.address(), "refuses INFO (NOPERM)");
  redis.process().signal(SIGSTOP);
  fails(redis.address(), "frozen");
}

TEST_CASE("a server is examined over TLS, and each mistake in the TLS flags is explained") {
  const CertificateAuthority authority;
  const TlsFiles files = authority.issue("redis");
  const lab::ReservedPort port;
  const lab::RedisServer redis{{"--tls-port", std::to_string(port.number()), "--tls-cert-file",
                                files.certificate, "--tls-key-file", files.key,
                                "--tls-ca-cert-file", files.ca}};
  const std::string url = "rediss://" + port.address();
  const DoctorRun trusted{{url, "--json", "--redis-ca", files.ca, "--redis-cert", files.certificate,
                           "--redis-key", files.key}};
  INFO(trusted.errors);
  CHECK_THAT(trusted.result_of("eviction"), Contains("no maxmemory"));
  CHECK(trusted.passed("swap"));

  CHECK_THAT(DoctorRun{{url}}.errors, Contains("certificate") && Contains("--redis-ca"));
  CHECK_THAT(DoctorRun({url, "--redis-ca", files.ca}).errors, Contains("--redis-cert"));
  CHECK_THAT(DoctorRun{{port.address()}}.errors, Contains("rediss://"));
}

TEST_CASE("under exactly the ACL that is printed, the agent is refused nothing") {
  const bool clustered = GENERATE(false, true);
  const lab::ReservedPort bus;
  const lab::RedisServer redis{
      clustered ? Words{"--cluster-enabled", "yes", "--cluster-port", std::to_string(bus.number())}
                : Words{}};
  if (clustered) redis.call({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
  const std::string acl = examine(redis).report.agent_acl();
  auto admin = redis.connect();
  admin.queue(split(acl, ' '));
  REQUIRE(admin.receive(clock_now() + 30s).value().text == "OK");
  REQUIRE(lab::eventually(
      [&] { return !clustered || redis.reply_contains({"CLUSTER", "INFO"}, "state:ok"); }));
  redis.call({"CONFIG", "RESETSTAT"});

  Watch watch{{clustered ? "--cluster" : "--redis", redis.address(), "--user", "precog"},
              patient_deadline,
              {"PRECOG_PASSWORD=PASSWORD"}};
  watch.watcher.await(State::ok);
  // The agent also uses every command that the ACL allows. It reads a key only if a write fails.
  REQUIRE(lab::eventually([&] { return calls_of(redis, "setrange") > 0; }));
  redis.call({"CLIENT", "PAUSE", "60000", "WRITE"});
  for (const auto rule : split(acl, ' ')) {
    INFO(rule);
    if (!rule.starts_with('+')) continue;
    CHECK(lab::eventually([&] { return calls_of(redis, std::string{rule.substr(1)}) > 0; }));
  }
  REQUIRE(probes_pass(redis, 100));
  CHECK(redis.call({"ACL", "LOG"}).elements.empty());
  CHECK_THAT(watch.agent.log(), !Contains(redis.address() + " refuses"));
}

}  // namespace precog
