#include <sys/stat.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "redis/login.h"
#include "tests/agent/run_precog.h"
#include "tests/agent/watched_redis.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"
#include "tools/lab/sentinel_set.h"

namespace precog {

TEST_CASE("the password may come from the URL, a file or the environment, and is never logged") {
  const lab::RedisServer redis{{"--requirepass", "a+b/c#d"}};
  const std::string file = redis.directory().write("password", "\uFEFFa+b/c#d\r\n");
  using Words = std::vector<std::string>;
  const std::vector<std::pair<Words, Words>> ways{
      {{"--redis", "redis://:a+b/c#d@" + redis.address() + "/3\n"}, {}},
      {{"--redis", redis.address(), "--password-file", file}, {}},
      {{}, {"PRECOG_REDIS=" + redis.address(), "PRECOG_PASSWORD=a+b/c#d\n"}},
  };
  for (const auto& [arguments, environment] : ways) {
    Watch watch{arguments, "100ms", environment};
    CHECK(watch.watcher.await(State::ok).verdict.shard == redis.address());
    REQUIRE(eventually_logs(watch.agent, redis.address() + " ok"));
    CHECK_THAT(watch.agent.log(), !Catch::Contains("a+b"));
  }
}

TEST_CASE("a wrong or missing password is blind, until the file has the right one") {
  const lab::RedisServer redis{{"--requirepass", "right"}};
  const std::string file = redis.directory().write("password", GENERATE("wrong", ""));
  Watch watch{{"--redis", redis.address(), "--password-file", file}};
  CHECK_THAT(watch.watcher.await(State::blind, "auth").verdict.evidence,
             Catch::Contains("password"));
  redis.directory().write("password", "right");
  watch.watcher.await(State::ok);
}

TEST_CASE("a password file in UTF-16 is refused, with the remedy") {
  const lab::ScratchDirectory folder;
  const std::string file = folder.write("password", {"\xFF\xFEp\0w\0", 6});
  CHECK_THAT(run_precog({"agent", "--redis", "a", "--password-file", file, "--check"}).errors,
             Catch::Contains("save it as UTF-8"));
}

TEST_CASE("the last good password is kept while its file is missing, empty, garbled or a pipe") {
  const lab::ScratchDirectory folder;
  const std::string file = folder.write("password", "first\n");
  LoginFactory logins{{.password_file = file}};
  CHECK_FALSE(logins(parse_redis_address("redis://:own@a")).password);
  const ConnectionSettings settings = logins(parse_redis_address("a"));
  const auto after_rejection = [&] {
    settings.on_login_rejected();
    return settings.password();
  };
  CHECK(after_rejection() == "first");
  folder.write("password", "second\n");
  CHECK(settings.password() == "first");  // Until the server rejects it.
  CHECK(after_rejection() == "second");

  folder.write("password", "");
  CHECK(after_rejection() == "second");
  folder.write("password", {"a\0", 2});
  CHECK(after_rejection() == "second");
  std::filesystem::remove(file);
  CHECK(after_rejection() == "second");
  REQUIRE(mkfifo(file.c_str(), 0600) == 0);
  CHECK(after_rejection() == "second");

  std::filesystem::remove(file);
  folder.write("password", "\n");
  CHECK(after_rejection().empty());
}

TEST_CASE("a password from a pipe is read once, and neither a reload nor a rejection blocks") {
  const lab::RedisServer redis;
  redis.call({"ACL", "SETUSER", "watcher", "on", ">piped", "+@all", "~*"});
  const std::string pipe = redis.directory().path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const lab::Process writer{{"sh", "-c", R"(echo piped > "$0")", pipe}, {}};
  Watch watch{{"--redis", redis.address(), "--user", "watcher", "--password-file", pipe},
              patient_deadline};
  watch.watcher.await(State::ok);
  watch.agent.process().signal(SIGHUP);
  REQUIRE(eventually_logs(watch.agent, "reloaded"));

  redis.call({"ACL", "SETUSER", "watcher", "off"});
  redis.call({"CLIENT", "KILL", "USER", "watcher"});
  watch.watcher.await(State::blind, "auth");
  redis.call({"ACL", "SETUSER", "watcher", "on"});
  watch.watcher.await(State::ok);
}

TEST_CASE("a password that is rotated in the file first costs no verdict") {
  const lab::RedisServer redis;
  redis.call({"ACL", "SETUSER", "watcher", "on", ">old", "+@all", "~*"});
  const std::string file = redis.directory().write("password", "old");
  Watch watch{{"--redis", redis.address(), "--user", "watcher", "--password-file", file},
              patient_deadline};
  watch.watcher.await(State::ok);
  for (const char* unaccepted : {"n", "new"}) {
    redis.directory().write("password", unaccepted);
    redis.call({"CLIENT", "KILL", "USER", "watcher"});
    CHECK(probes_pass(redis, 20));
  }
  redis.call({"ACL", "SETUSER", "watcher", "resetpass", ">new"});
  redis.call({"CLIENT", "KILL", "USER", "watcher"});
  CHECK(probes_pass(redis, 20));
  // Verdicts are logged in order, so once this one is there, so is any earlier one.
  redis.call({"CONFIG", "SET", "min-replicas-to-write", "1"});
  REQUIRE(eventually_logs(watch.agent, "too_few_replicas"));
  CHECK_THAT(watch.agent.log(), !Catch::Contains("(auth)"));
}

TEST_CASE("discovery takes up a password that reaches the file late") {
  lab::SentinelSet set{
      {.replicas = 0, .sentinels = 1, .password = "new", .sentinel_password = "new"}};
  const lab::ScratchDirectory folder;
  const std::string file = folder.write("password", "old");
  Watch watch{{"--sentinel", set.sentinel().address(), "--password-file", file}};
  watch.watcher.await(State::blind, "discovery");
  folder.write("password", "new");
  CHECK(watch.comes_to(set.primary().address(), State::ok));
}

TEST_CASE("with the least ACL, the agent works and says what it lacks") {
  const lab::RedisServer redis;
  redis.call({"ACL", "SETUSER", "watcher", "on", ">secret", "-@all", "+ping", "+info"});
  Watch watch{
      {"--redis", redis.address(), "--user", "watcher"}, "100ms", {"PRECOG_PASSWORD=secret"}};
  for (const auto* lack : {"SLOWLOG GET", "LATENCY LATEST", "CONFIG GET", "the write probe"}) {
    CHECK(eventually_logs(watch.agent, lack));
  }
  const auto denials = [&] { return redis.call({"INFO", "errorstats"}).text; };
  const std::string before = denials();
  REQUIRE(probes_pass(redis, 100));
  CHECK(denials() == before);

  redis.call({"CONFIG", "SET", "min-replicas-to-write", "1"});
  watch.watcher.await(State::cut, "too_few_replicas");
  watch.cut_during([&] { redis.call({"DEBUG", "SLEEP", "0.5"}); });
  redis.call({"ACL", "SETUSER", "watcher", "-ping"});
  watch.watcher.await(State::blind, "denied");
}

TEST_CASE("a shard is watched over a unix socket, and its verdicts served on one") {
  const lab::ScratchDirectory folder;
  const std::string socket = folder.path() / "redis.sock";
  const std::string listen = "unix:" + (folder.path() / "agent.sock").string();
  const lab::RedisServer redis{{"--unixsocket", socket}};
  const std::vector<std::string> command{
      lab::sibling_program("precog"), "agent", "--redis", "unix://" + socket, "--listen", listen};
  const lab::Process agent{command, {}};
  CHECK(lab::VerdictRecorder{{.agents = {listen}}}.await(State::ok).verdict.shard ==
        "unix:" + socket);
  CHECK(lab::Process{command, {}}.wait(20s) == 1);
}

TEST_CASE("TLS checks the server's authority and name") {
  const CertificateAuthority authority;
  const TlsFiles files = authority.issue("redis", "DNS:localhost");
  const lab::ReservedPort tls_port;
  const std::string port = std::to_string(tls_port.number());
  lab::RedisServer redis{{"--tls-port", port, "--tls-cert-file", files.certificate,
                          "--tls-key-file", files.key, "--tls-ca-cert-file", files.ca}};
  const auto watch_with = [&](const std::string& url) {
    return Watch{{"--redis", url + port, "--redis-ca", files.ca, "--redis-cert", files.certificate,
                  "--redis-key", files.key}};
  };

  CHECK_THAT(Watch({"--redis", "rediss://localhost:" + port})
                 .watcher.await(State::blind, "tls")
                 .verdict.evidence,
             Catch::Contains("certificate"));
  watch_with("rediss://127.0.0.1:").watcher.await(State::blind, "tls");
  watch_with("redis://localhost:").watcher.await(State::blind, "dropped");

  auto watch = watch_with("rediss://localhost:");
  watch.watcher.await(State::ok);
  redis.process().signal(SIGSTOP);
  watch.watcher.await(State::cut);
}

TEST_CASE("the agent takes up a new authority and certificate toward Redis, with no signal") {
  const CertificateAuthority old_authority;
  const CertificateAuthority new_authority;
  const TlsFiles server = old_authority.issue("redis");
  const TlsFiles mine = old_authority.issue("agent");
  const TlsFiles renewed = new_authority.issue("both");
  const lab::ReservedPort tls_port;
  const lab::RedisServer redis{{"--tls-port", std::to_string(tls_port.number()), "--tls-cert-file",
                                server.certificate, "--tls-key-file", server.key,
                                "--tls-ca-cert-file", server.ca}};
  Watch watch{{"--redis", "rediss://" + tls_port.address(), "--redis-ca", mine.ca, "--redis-cert",
               mine.certificate, "--redis-key", mine.key},
              patient_deadline};
  watch.watcher.await(State::ok);

  // Half of a renewal leaves the old files in force.
  std::filesystem::copy(renewed.key, mine.key, std::filesystem::copy_options::overwrite_existing);
  redis.call({"CLIENT", "KILL", "TYPE", "normal"});
  CHECK(probes_pass(redis, 20));

  redis.call({"CONFIG", "SET", "tls-cert-file", renewed.certificate, "tls-key-file", renewed.key,
              "tls-ca-cert-file", renewed.ca});
  redis.call({"CLIENT", "KILL", "TYPE", "normal"});
  watch.watcher.await(State::blind, "tls");
  std::filesystem::rename(renewed.certificate, mine.certificate);
  std::filesystem::rename(renewed.ca, mine.ca);
  watch.watcher.await(State::ok);
  CHECK_FALSE(watch.was_ever_cut());
}

TEST_CASE("a shard that is dead, frozen or not Redis does not delay the others") {
  const lab::ReservedPort dead;
  lab::RedisServer frozen;
  frozen.process().signal(SIGSTOP);
  const lab::AgentProcess not_redis{{"--redis", dead.address()}};
  lab::RedisServer healthy;
  Watch watch{
      {"--redis", dead.address(), frozen.address(), not_redis.address(), healthy.address()}};
  const auto of = [&](const std::string& address) { return watch.verdict_of(address); };
  REQUIRE(lab::eventually([&] {
    return of(not_redis.address()).cause == "protocol" && of(healthy.address()).state == State::ok;
  }));
  healthy.process().signal(SIGSTOP);
  CHECK(watch.watcher.await(State::cut).verdict.shard == healthy.address());
  for (const auto& address : {dead.address(), frozen.address()}) {
    CHECK(of(address).cause == "unreached");
  }
}

}  // namespace precog
