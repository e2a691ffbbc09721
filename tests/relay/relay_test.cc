#include <catch2/catch.hpp>
#include <csignal>
#include <format>
#include <list>

#include "agent/relay/upstream_thread.h"
#include "tests/agent/watched_redis.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog {
namespace {

using Words = std::vector<std::string>;

// Waits on what the subscriber holds now, as changes to several shards come in any order.
bool comes_to(const lab::VerdictRecorder& watcher, const std::string& shard, State state,
              std::string_view words = {}) {
  return lab::eventually([&] {
    const auto verdict = watcher.subscription().verdict(shard);
    return verdict && verdict->state == state && summary(*verdict).contains(words);
  });
}

bool ever_had_cause(const lab::VerdictRecorder& watcher, const std::string& shard,
                    std::string_view cause) {
  return std::ranges::any_of(watcher.changes(), [&](const auto& change) {
    return change.verdict.shard == shard && change.verdict.cause == cause;
  });
}

bool logs(const std::function<std::string()>& log, const std::string& words) {
  return lab::eventually([&] { return log().contains(words); });
}

// A relay cuts only the shards that it has reached itself.
bool reaches(const std::function<std::string()>& log, int shards) {
  return logs(log, std::format("shards in the relay's reach: {}", shards));
}

struct Host : WatchedRedis {
  using WatchedRedis::WatchedRedis;

  std::string sidecar() const { return watch.agent.address(); }
  void signal(int number) {
    watch.agent.process().signal(number);
    redis.process().signal(number);
  }
};

// A machine on a network of the test's own: a network namespace, held by a sleeping process.
class Machine {
 public:
  static inline const Words in_new_namespace{"unshare", "--map-root-user", "--net"};

  // The first is the hub, to which each other is wired as 192.168.`subnet`.2.
  Machine() { create(in_new_namespace); }
  Machine(const Machine& hub, int subnet) : prefix_{"192.168." + std::to_string(subnet)} {
    create(hub.inside({"unshare", "--net"}));
    const std::string wire = "wire" + std::to_string(subnet);
    REQUIRE(hub.ip({"link", "add", wire, "up", "type", "veth", "peer", "eth0", "netns", pid()}));
    REQUIRE(hub.ip({"address", "add", prefix_ + ".1/24", "dev", wire}));
    REQUIRE(ip({"address", "add", prefix_ + ".2/24", "dev", "eth0"}));
    plug(true);
  }

  static bool succeeds(const Words& command) { return lab::Process{command, {}}.wait(20s) == 0; }

  void plug(bool in) const { REQUIRE(ip({"link", "set", "eth0", in ? "up" : "down"})); }
  void start(const Words& command, const lab::Process::Options& options = {}) {
    programs_.emplace_back(inside(command), options);
  }
  std::string address(int port) const { return prefix_ + ".2:" + std::to_string(port); }

 private:
  void create(Words command) {
    command.insert(command.end(), {"sleep", "600"});
    programs_.emplace_back(command, lab::Process::Options{});
    REQUIRE(lab::eventually([&] {
      std::error_code ignored;
      return std::filesystem::read_symlink("/proc/" + pid() + "/exe", ignored).filename() ==
             "sleep";
    }));
    REQUIRE(ip({"link", "set", "lo", "up"}));
  }

  std::string pid() const { return std::to_string(programs_.front().pid()); }

  Words inside(Words command) const {
    command.insert(command.begin(),
                   {"nsenter", "--target", pid(), "--user", "--net", "--preserve-credentials"});
    return command;
  }

  bool ip(Words arguments) const {
    arguments.insert(arguments.begin(), "ip");
    return succeeds(inside(arguments));
  }

  std::string prefix_;
  std::list<lab::Process> programs_;
};

}  // namespace

TEST_CASE("relays stack, name each other and themselves, and watch shards of their own") {
  Host host;
  const lab::RedisServer own;
  const lab::ReservedPort top_port;
  lab::AgentProcess middle{{"--upstream", host.sidecar(), top_port.address()}};
  const lab::Process top{{lab::sibling_program("precog"), "agent", "--listen", top_port.address(),
                          "--redis", own.address(), "--deadline", patient_deadline, "--upstream",
                          middle.address(), top_port.address()},
                         {}};
  const std::string shard = host.redis.address();
  const lab::VerdictRecorder above{{.agents = {top_port.address()}}};
  const lab::VerdictRecorder below{{.agents = {middle.address()}, .shards = {own.address()}}};
  CHECK(comes_to(above, shard, State::ok));
  CHECK(comes_to(below, own.address(), State::ok));

  host.redis.process().signal(SIGSTOP);
  CHECK(comes_to(above, shard, State::cut, "stall"));
  host.redis.process().signal(SIGCONT);
  CHECK(comes_to(above, shard, State::ok));
  host.watch.agent.process().signal(SIGKILL);
  CHECK(comes_to(above, shard, State::blind, "agent_lost"));
  host.watch.agent.restart();
  CHECK(comes_to(above, shard, State::ok));
}

TEST_CASE("a new relay's first snapshot waits for its upstreams") {
  Host host{{}, patient_deadline};
  const lab::ReservedPort absent;
  // It waits only so long, which a slow machine may now and then outlast.
  CHECK(lab::eventually([&] {
    const lab::AgentProcess relay{{"--upstream", host.sidecar(), absent.address()}};
    lab::VerdictRecorder watcher{{.agents = {relay.address()}, .shards = {host.redis.address()}}};
    return watcher.await([](const Verdict&) { return true; }).verdict.source == host.sidecar();
  }));
}

TEST_CASE("a relay shows its certificate upstream, and checks the name that it was given") {
  const CertificateAuthority authority;
  const TlsFiles files = authority.issue("agent", "DNS:localhost");
  const auto by_name = [](const lab::AgentProcess& agent) {
    return "localhost:" + std::to_string(parse_agent_address(agent.address()).port);
  };
  const lab::RedisServer redis;
  const lab::AgentProcess sidecar{with_tls({"--redis", redis.address()}, files)};
  const lab::AgentProcess relay{with_tls({"--upstream", by_name(sidecar)}, files)};
  CHECK(comes_to(lab::VerdictRecorder{{.agents = {by_name(relay)}, .tls = files}}, redis.address(),
                 State::ok));
}

TEST_CASE("a relay cuts a host that dies with its sidecar, until it is back") {
  Host host;
  const Host other;
  const lab::AgentProcess relay{{"--upstream", host.sidecar(), other.sidecar()}};
  const lab::VerdictRecorder watcher{{.agents = {relay.address()}}};
  const std::string shard = host.redis.address();
  REQUIRE(comes_to(watcher, shard, State::ok));
  REQUIRE(reaches([&] { return relay.log(); }, 2));
  const int signal = GENERATE(SIGSTOP, SIGKILL);
  host.signal(signal);
  CHECK(comes_to(watcher, shard, State::cut, "host_lost"));
  signal == SIGSTOP ? host.redis.process().signal(SIGCONT) : host.redis.restart();
  CHECK(comes_to(watcher, shard, State::blind, "the shard answers"));
  signal == SIGSTOP ? host.signal(SIGCONT) : host.watch.agent.restart();
  CHECK(comes_to(watcher, shard, State::ok));
}

TEST_CASE("a relay that cannot reach a shard does not cut it when its sidecar stops") {
  // The server does not listen at the address that its sidecar announces.
  const lab::RedisServer redis;
  Watch sidecar{{"--redis", redis.address(), "--announce", "127.0.0.2"}, "1s"};
  const Host other{{}, patient_deadline};
  const lab::AgentProcess relay{{"--upstream", sidecar.agent.address(), other.sidecar()}};
  const lab::VerdictRecorder watcher{{.agents = {relay.address()}}};
  const std::string shard = sidecar.watcher.await(State::ok).verdict.shard;
  CHECK(logs([&] { return relay.log(); }, "1 of 2, such as " + shard));
  sidecar.agent.process().signal(SIGKILL);
  CHECK(comes_to(watcher, shard, State::blind, "out of the relay's reach"));
  CHECK_FALSE(ever_had_cause(watcher, shard, "host_lost"));
}

TEST_CASE("any answer to a relay's probe means alive") {
  const lab::RedisServer locked{{"--requirepass", "secret"}};
  const lab::RedisServer full{{"--maxclients", "1"}};
  const CertificateAuthority authority;
  const TlsFiles files = authority.issue("redis");
  const lab::ReservedPort secure;
  const lab::RedisServer tls{{"--tls-port", std::to_string(secure.number()), "--tls-cert-file",
                              files.certificate, "--tls-key-file", files.key, "--tls-ca-cert-file",
                              files.ca}};
  const Words shards{locked.address(), full.address(), secure.address()};
  Watch sidecar{{"--redis", shards[0], shards[1], shards[2]}, patient_deadline};
  const lab::AgentProcess relay{{"--upstream", sidecar.agent.address()}};
  const lab::VerdictRecorder watcher{{.agents = {relay.address()}}};
  REQUIRE(lab::eventually([&] { return watcher.subscription().verdicts().size() == 3; }));
  sidecar.agent.process().signal(SIGSTOP);
  for (const auto& shard : shards)
    CHECK(comes_to(watcher, shard, State::blind, "the shard answers"));
}

TEST_CASE("a relay that hears only itself and its twin cuts nothing") {
  Host host;
  const lab::ReservedPort port;
  const lab::ScratchDirectory folder;
  lab::AgentProcess twin{{"--upstream", host.sidecar(), port.address()}};
  // The twin starts late, because the relay logs that an upstream answers only after a failure.
  twin.process().signal(SIGKILL);
  twin.process().wait(20s);
  const lab::Process relay{{lab::sibling_program("precog"), "agent", "--listen", port.address(),
                            "--upstream", host.sidecar(), port.address(), twin.address()},
                           {.output = folder.path() / "log"}};
  const lab::VerdictRecorder watcher{{.agents = {port.address()}}};
  REQUIRE(comes_to(watcher, host.redis.address(), State::ok));
  const auto log = [&] { return folder.read("log"); };
  REQUIRE(reaches(log, 1));
  REQUIRE(logs(log, std::format("upstream {}: ", twin.address())));
  twin.restart();
  REQUIRE(logs(log, std::format("upstream {} answers", twin.address())));
  host.signal(SIGSTOP);
  CHECK(comes_to(watcher, host.redis.address(), State::blind, "cannot tell"));
  host.redis.process().signal(SIGCONT);
  CHECK(comes_to(watcher, host.redis.address(), State::blind, "the shard answers"));
  CHECK_FALSE(ever_had_cause(watcher, host.redis.address(), "host_lost"));
}

TEST_CASE("a relay follows a name to each of its addresses, as they change") {
  using Kind = UpstreamEvent::Kind;
  const lab::RedisServer redis;
  const lab::ReservedPort port;
  const auto at = [&](const std::string& host) { return Endpoint{host, port.number()}; };
  std::list<lab::Process> sidecars;
  for (const char* host : {"127.0.0.1", "127.0.0.2"}) {
    sidecars.emplace_back(Words{lab::sibling_program("precog"), "agent", "--listen",
                                at(host).name(), "--redis", redis.address()},
                          lab::Process::Options{});
  }
  std::atomic<bool> grown = false;
  const auto look_up = [&](const Endpoint&) -> Resolution {
    auto addresses = resolve(at("127.0.0.1")).get();
    if (grown) addresses.push_back(resolve(at("127.0.0.2")).get().front());
    std::promise<std::vector<SocketAddress>> answer;
    answer.set_value(addresses);
    return answer.get_future();
  };
  const auto dialer = [&](const Words& names) { return Dialer{names, {}, false, look_up}; };
  agent::UpstreamThread upstreams{dialer({at("localhost").name()}), [] {}};
  const auto reports = [&](Kind kind, const std::string& host) {
    return lab::eventually([&] {
      return std::ranges::any_of(upstreams.take_batch().events, [&](const auto& event) {
        return event.kind == kind && event.upstream == at(host).name();
      });
    });
  };
  CHECK(reports(Kind::update, "127.0.0.1"));
  grown = true;
  CHECK(reports(Kind::update, "127.0.0.2"));
  upstreams.reload(dialer({}));
  CHECK(reports(Kind::removed, "127.0.0.2"));
}

TEST_CASE("a relay cuts a host beyond a partition, unless it is the one cut off") {
  Words trial = Machine::in_new_namespace;
  trial.insert(trial.end(), {"ip", "link", "add", "type", "veth"});
  if (!Machine::succeeds(trial)) {
    WARN("TEST_SKIPPED: this machine does not allow a network namespace with a veth pair");
    return;
  }
  const lab::ScratchDirectory folder;
  const std::string listen = "unix:" + (folder.path() / "relay").string();
  const std::string precog = lab::sibling_program("precog");
  Machine hub;
  Machine first{hub, 1};
  Machine second{hub, 2};
  for (Machine* host : {&first, &second}) {
    host->start(
        {lab::redis_program(), "--protected-mode", "no", "--save", "", "--dir", folder.path()});
    host->start({precog, "agent", "--redis", "127.0.0.1:6379", "--listen", host->address(6479),
                 "--insecure", "--deadline", "1s"});
  }
  hub.start({precog, "agent", "--listen", listen, "--insecure", "--upstream", first.address(6479),
             second.address(6479)},
            {.output = folder.path() / "log"});
  const lab::VerdictRecorder watcher{{.agents = {listen}}};
  REQUIRE(comes_to(watcher, first.address(6379), State::ok));
  REQUIRE(comes_to(watcher, second.address(6379), State::ok));
  CHECK_FALSE(watcher.subscription().verdict("127.0.0.1:6379"));
  REQUIRE(reaches([&] { return folder.read("log"); }, 2));

  first.plug(false);
  CHECK(comes_to(watcher, first.address(6379), State::cut, "host_lost"));
  second.plug(false);
  CHECK(comes_to(watcher, first.address(6379), State::blind, "cannot tell"));
  CHECK(comes_to(watcher, second.address(6379), State::blind, "cannot tell"));
  CHECK_FALSE(ever_had_cause(watcher, second.address(6379), "host_lost"));
  for (const Machine* host : {&first, &second}) {
    host->plug(true);
    CHECK(comes_to(watcher, host->address(6379), State::ok));
  }
}

}  // namespace precog
