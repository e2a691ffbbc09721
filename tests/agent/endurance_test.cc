#include <fcntl.h>
#include <precog/store.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "tests/agent/fake_redis.h"
#include "tests/agent/watched_redis.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog {
namespace {

std::string repeated(std::string_view piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

FakeRedis::Handler endless(const std::string& head, const std::string& piece,
                           std::chrono::milliseconds gap = 0ms) {
  return [=](const FakeRedis::Send& send) {
    for (send(head + piece); send(piece);) std::this_thread::sleep_for(gap);
  };
}

void open_connections(const std::string& address, int count, std::vector<Descriptor>& connections) {
  const SocketAddress peer = resolve(parse_agent_address(address)).get().front();
  for (int i = 0; i < count; ++i) {
    const int fd = connections.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    REQUIRE(connect(fd, peer.get(), peer.size) == 0);
  }
}

bool serves_new_subscriber(const std::string& agent) {
  return lab::VerdictRecorder{{.agents = {agent}}}.await(State::ok).verdict.state == State::ok;
}

}  // namespace

TEST_CASE("servers whose replies pass a limit are blind, and their neighbour is still watched") {
  const auto huge = endless("$2000000000\r\n", repeated("x", 65'536));
  const auto wide = endless("*2000000000\r\n", repeated("+\r\n", 20'000));
  const auto line = endless("+", repeated("x", 65'536));
  const auto deep = endless("", repeated("*1\r\n", 1000));
  const auto drip = endless("$900000\r\n", "x", 50ms);
  const auto flood = endless("", repeated(":1\r\n", 10'000));
  const auto nodes = FakeRedis::replies(FakeRedis::bulk(repeated("node\n", 5000)));
  struct Case {
    std::string flag, command;
    FakeRedis::Handler handler;
    std::string words;
  };
  const std::vector<Case> cases{
      {"--redis", "PING", huge, "longer than"},
      {"--redis", "PING", drip, "more than 2 s"},
      {"--redis", "PING", flood, "unasked"},
      {"--redis", "INFO", wide, "elements"},
      {"--redis", "INFO", line, "longer than"},
      {"--redis", "INFO", drip, "more than 2 s"},
      {"--redis", "SLOWLOG", deep, "too deeply"},
      {"--cluster", "CLUSTER", deep, "too deeply"},
      {"--cluster", "CLUSTER", nodes, "4096 servers"},
      {"--sentinel", "SENTINEL", drip, "in time"},
      {"--list", "LLEN", flood, "unasked"},
      {"--list", "LLEN", huge, "longer than"},
  };
  lab::RedisServer neighbour;
  std::list<FakeRedis> servers;
  std::vector<std::string> arguments{"--redis", neighbour.address()};
  for (const Case& each : cases) {
    servers.emplace_back(std::map<std::string, FakeRedis::Handler>{{each.command, each.handler}});
    const std::string key = each.flag == "--list" ? "jobs=redis://" : "";
    arguments.insert(arguments.end(), {each.flag, key + servers.back().address()});
  }
  Watch watch{arguments, patient_deadline};
  const std::map<std::string, std::string> prefixes{{"--redis", ""},
                                                    {"--cluster", "cluster:"},
                                                    {"--sentinel", "sentinel:"},
                                                    {"--list", "queues:"}};
  for (auto server = servers.begin(); const Case& each : cases) {
    const std::string suffix = each.flag == "--list" ? "/0" : "";
    const std::string name = prefixes.at(each.flag) + (server++)->address() + suffix;
    Verdict verdict;
    const bool is_blind = lab::eventually([&] {
      verdict = watch.verdict_of(name);
      return verdict.state == State::blind && verdict.evidence.contains(each.words);
    });
    INFO(each.flag << " " << each.command << " " << each.words << ": " << summary(verdict));
    CHECK(is_blind);
  }
  REQUIRE(watch.comes_to(neighbour.address(), State::ok));
  for (const auto& [at, verdict] : watch.watcher.changes()) {
    if (verdict.shard == neighbour.address()) CHECK(verdict.state != State::cut);
  }
  neighbour.process().signal(SIGSTOP);
  CHECK(watch.comes_to(neighbour.address(), State::cut));
}

// This is a test of its own, so that a slow machine can still read at this rate.
TEST_CASE("a server whose every reply is large is blind") {
  const FakeRedis server{{{"PING", FakeRedis::replies(FakeRedis::bulk(repeated("x", 900'000)))}}};
  Watch watch{{"--redis", server.address()}, patient_deadline};
  CHECK_THAT(watch.watcher.await(State::blind, "protocol").verdict.evidence,
             Catch::Contains("4 MB a second"));
}

TEST_CASE("a Sentinel that floods its subscribers is still asked, and does not delay the exit") {
  const lab::RedisServer redis;
  std::string sets = "*1\r\n";
  const std::string port = std::to_string(redis.port());
  append_command(sets,
                 std::array<std::string_view, 6>{"name", "a", "ip", "127.0.0.1", "port", port});
  std::atomic<bool> hung_up = false;
  const FakeRedis sentinel{
      {{"SENTINEL", FakeRedis::replies(sets)}, {"SUBSCRIBE", [&](const FakeRedis::Send& send) {
                                                  endless("", repeated(":1\r\n", 10'000))(send);
                                                  hung_up = true;
                                                }}}};
  Watch watch{{"--sentinel", sentinel.address()}, patient_deadline};
  CHECK(watch.comes_to(redis.address(), State::ok));
  CHECK(lab::eventually([&] { return hung_up.load(); }));
  watch.agent.process().signal(SIGTERM);
  CHECK(watch.agent.process().wait(30s) == 0);
}

TEST_CASE("a managed service that hides nearly everything is ok, and cut when it goes") {
  const auto info = FakeRedis::bulk("# Server\r\nredis_version:7.1.0\r\nprocess_id:1\r\n");
  std::optional<FakeRedis> service;
  service.emplace(std::map<std::string, FakeRedis::Handler>{
      {"INFO", FakeRedis::replies(info)}, {"SETRANGE", FakeRedis::replies(":0\r\n")}});
  const std::string address = service->address();
  Watch watch{{"--redis", "VALKEY://" + address + "/0\n"}, patient_deadline};
  CHECK(eventually_logs(watch.agent, "CONFIG GET"));
  CHECK(watch.comes_to(address, State::ok));
  CHECK_FALSE(watch.was_ever_cut());
  service.reset();
  CHECK(watch.comes_to(address, State::cut));
}

TEST_CASE("callers cannot take the descriptors that probing needs, and are served afterwards") {
  lab::RedisServer redis;
  const lab::ReservedPort http;
  const rlim_t usual = set_limit(0, RLIMIT_NOFILE, 100);
  Watch watch{{"--redis", redis.address(), "--http", http.address()}, patient_deadline};
  set_limit(0, RLIMIT_NOFILE, usual);
  watch.watcher.await(State::ok);
  const pid_t agent = watch.agent.process().pid();
  CHECK(set_limit(agent, RLIMIT_NOFILE, 400) >= usual);

  std::vector<Descriptor> connections;
  open_connections(watch.agent.address(), 420, connections);
  REQUIRE(eventually_logs(watch.agent, "turned away"));
  open_connections(http.address(), 80, connections);
  redis.process().signal(SIGKILL);
  watch.watcher.await(State::cut, "down");
  redis.restart();
  watch.watcher.await(State::ok);
  CHECK_THAT(watch.agent.log(), !Catch::Contains("agent_trouble"));
  connections.clear();
  CHECK(serves_new_subscriber(watch.agent.address()));
}

// The sanitizers need descriptors themselves.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("with no descriptor left the agent is blind and cuts nothing, and then recovers") {
  WatchedRedis shard{{}, patient_deadline};
  const lab::AgentProcess& agent = shard.watch.agent;
  const pid_t pid = shard.watch.agent.process().pid();
  const rlim_t usual = set_limit(pid, RLIMIT_NOFILE, 3);
  std::vector<Descriptor> connections;
  open_connections(agent.address(), 5, connections);
  shard.redis.call({"CLIENT", "KILL", "TYPE", "normal"});
  shard.await(State::blind, "agent_trouble");
  REQUIRE(eventually_logs(agent, "turned away"));
  set_limit(pid, RLIMIT_NOFILE, usual);
  CHECK(serves_new_subscriber(agent.address()));
  CHECK_FALSE(shard.watch.was_ever_cut());
}
#endif

TEST_CASE("a log that cannot be written holds up neither the verdicts nor the exit") {
  const lab::RedisServer redis;
  const lab::ScratchDirectory folder;
  const std::string pipe = folder.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const Descriptor unread{open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  while (write(unread.get(), "x", 1) == 1) continue;
  for (const std::string& log : {pipe, std::string{"/dev/full"}}) {
    const lab::ReservedPort port;
    lab::Process agent{{lab::sibling_program("precog"), "agent", "--redis", redis.address(),
                        "--listen", port.address()},
                       {.output = log}};
    CHECK(serves_new_subscriber(port.address()));
    agent.signal(SIGTERM);
    CHECK(agent.wait(30s) == 0);
  }
}

TEST_CASE("a full disk leaves the saved state as it was") {
  const lab::RedisServer redis;
  const lab::ScratchDirectory states;
  lab::AgentProcess agent{{"--redis", redis.address(), "--state-dir", states.path()}};
  for (const bool is_full : {false, true}) {
    REQUIRE(serves_new_subscriber(agent.address()));
    if (is_full) set_limit(agent.process().pid(), RLIMIT_FSIZE, 10);
    agent.process().signal(SIGTERM);
    REQUIRE(agent.process().wait(30s) == 0);
    const std::size_t seen = agent.log().size();
    agent.restart();
    CHECK(lab::eventually([&] { return agent.log().find("resumes", seen) != std::string::npos; }));
  }
}

TEST_CASE("Redis, its sidecar and a relay restart under load, in a cut and outside one") {
  lab::RedisServer redis;
  const std::string shard = redis.address();
  lab::AgentProcess sidecar{{"--redis", shard}};
  Watch relay{{"--upstream", sidecar.address()}};
  Store store{{.shards = {{shard}}, .gate = {.agents = {relay.agent.address()}}}};
  std::atomic<int> answered = 0;
  const std::jthread load{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(200us)) {
      if (store.set("key", "value").answered()) ++answered;
    }
  }};
  const auto flows = [&] {
    const int before = answered;
    return relay.comes_to(shard, State::ok) &&
           lab::eventually([&] { return answered > before + 20; });
  };
  // A new subscriber, so that no verdict from before the restart passes for one after it.
  const auto restart = [&](lab::AgentProcess& agent, State state) {
    agent.restart();
    return lab::VerdictRecorder{{.agents = {agent.address()}}}.await(state).verdict.shard == shard;
  };
  REQUIRE(flows());
  CHECK(restart(sidecar, State::ok));
  CHECK(flows());
  CHECK(restart(relay.agent, State::ok));
  CHECK(flows());
  redis.restart();
  CHECK(flows());

  redis.process().freeze();
  CHECK(relay.comes_to(shard, State::cut));
  CHECK(restart(relay.agent, State::cut));
  sidecar.restart();
  lab::VerdictRecorder{{.agents = {sidecar.address()}}}.await(State::blind, "unreached");
  redis.restart();
  CHECK(flows());
}

}  // namespace precog
