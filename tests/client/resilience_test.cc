// The store when its process, its servers or its credentials change under it.
#include <netinet/in.h>
#include <sys/resource.h>

#include <map>

#include "tests/client/fixtures.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

using namespace precog;
using namespace precog::test;

namespace {

// Calls that overlap, so that the pool would open more connections.
void check_that_all_are_served(Store& store) {
  std::vector<std::future<Result>> calls(8);
  for (auto& call : calls) {
    call = in_background([&] { return store.call({"EVAL", lab::busy_script, "0", "5000"}); });
  }
  for (auto& call : calls) CHECK(call.get().status == Status::ok);
}

bool hears_state(Store& store, const std::string& shard, State state) {
  return eventually([&] { return store.gate().verdict(shard).value_or(Verdict{}).state == state; });
}

// Answers every connection with `opening`, and then with `repeated` until the client hangs up.
class FloodingServer {
 public:
  FloodingServer(const std::string& opening, const std::string& repeated) {
    std::string chunk;
    while (chunk.size() < 100'000) chunk += repeated;
    listen(port_.fd(), SOMAXCONN);
    thread_ = std::jthread{[this, opening, chunk] {
      while (const Descriptor client{accept4(port_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        const auto say = [&](const std::string& text) {
          return send(client.get(), text.data(), text.size(), MSG_NOSIGNAL) > 0;
        };
        for (bool heard = say(opening + chunk); heard;) heard = say(chunk);
        ++hang_ups_;
      }
    }};
  }
  ~FloodingServer() { shutdown(port_.fd(), SHUT_RDWR); }

  std::string address() const { return port_.address(); }
  int hang_ups() const { return hang_ups_; }

 private:
  lab::ReservedPort port_;
  std::atomic<int> hang_ups_{0};
  std::jthread thread_;
};

}  // namespace

// The sanitizers need descriptors of their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
namespace {

// While this lives the process can open nothing, even after closing something.
class NoDescriptors {
 public:
  NoDescriptors() {
    getrlimit(RLIMIT_NOFILE, &usual_);
    const rlimit none{.rlim_cur = 3, .rlim_max = usual_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
  }
  ~NoDescriptors() { setrlimit(RLIMIT_NOFILE, &usual_); }

 private:
  rlimit usual_{};
};

}  // namespace

TEST_CASE("out of descriptors, a store uses what is open, sends nothing else, and recovers") {
  const lab::RedisServer redis;
  lab::AgentProcess agent{{"--redis", redis.address()}};
  auto options = options_for({{redis.address()}});
  options.gate.agents = {agent.address()};
  options.origin = origin_of;
  std::optional<NoDescriptors> shortage{std::in_place};
  Store store{options};
  CHECK(store.set("k", "0").status == Status::not_sent);
  shortage.reset();
  REQUIRE(hears_state(store, redis.address(), State::ok));
  REQUIRE(eventually([&] { return store.set("k", "1").answered(); }));
  auto admin = redis.connect();
  shortage.emplace();
  check_that_all_are_served(store);

  agent.process().signal(SIGKILL);
  admin.call({"CLIENT", "KILL", "TYPE", "normal"});
  REQUIRE(hears_state(store, redis.address(), State::blind));
  REQUIRE(eventually([&] { return store.get("k").source == Source::origin; }));
  const Result write = store.set("k", "2");
  CHECK(write.status == Status::not_sent);
  CHECK(write.detail == "Too many open files");
  std::this_thread::sleep_for(300ms);  // The subscription tries to connect.
  shortage.reset();
  agent.restart();
  CHECK(hears_state(store, redis.address(), State::ok));
  CHECK(eventually([&] { return store.get("k").reply.text == "1"; }));
  CHECK(eventually([&] { return store.set("k", "4").answered(); }));
}
#endif

TEST_CASE("through restarts of Redis and the agent, each write's status says whether it ran") {
  const std::vector<std::string> logged{"--appendonly", "yes", "--appendfsync", "no"};
  std::array servers{lab::RedisServer{logged}, lab::RedisServer{logged}};
  lab::AgentProcess agent{{"--redis", servers[0].address(), servers[1].address()}};
  auto options = options_for({{servers[0].address()}, {servers[1].address()}});
  options.deadline = 500ms;
  options.gate.agents = {agent.address()};
  Store store{options};

  std::mutex mutex;
  std::map<std::string, Status> writes;
  std::atomic<int> whole_successes{0};
  const auto write = [&](const std::stop_token& stop, int writer) {
    for (int round = 0; !stop.stop_requested(); ++round, std::this_thread::sleep_for(1ms)) {
      const std::string name = std::to_string(writer) + ':' + std::to_string(round);
      const std::array keys{"{a}" + name, "{b}" + name};  // One on each shard.
      const std::vector<std::vector<std::string_view>> batch{{"INCR", keys[0]}, {"INCR", keys[1]}};
      const auto results = store.pipeline(batch);
      whole_successes += std::ranges::all_of(results, &Result::answered) ? 1 : 0;
      const std::lock_guard lock{mutex};
      writes.insert({{keys[0], results[0].status}, {keys[1], results[1].status}});
    }
  };
  const auto recovers = [&] {
    return hears_state(store, servers[0].address(), State::ok) &&
           eventually(
               [&, before = whole_successes.load()] { return whole_successes > before + 50; });
  };
  std::vector<std::jthread> writers(4);
  for (int index = 0; auto& writer : writers) writer = std::jthread{write, index++};
  REQUIRE(recovers());
  servers[1].restart();
  REQUIRE(recovers());
  servers[0].process().freeze();
  REQUIRE(hears_state(store, servers[0].address(), State::cut));
  agent.restart();
  servers[0].restart();
  REQUIRE(recovers());
  writers.clear();

  std::array readers{servers[1].connect(), servers[0].connect()};
  for (const auto& [key, status] : writes) {
    const std::string runs = readers[key[1] - 'a'].call({"GET", key}).text;
    CAPTURE(key, name(status), runs);
    REQUIRE(
        (runs == (status == Status::ok ? "1" : "") || (status == Status::unknown && runs == "1")));
  }
}

TEST_CASE("a store takes up a new password, and makes do with its connections until it has it") {
  const lab::RedisServer redis{{"--requirepass", "old"}};
  std::atomic<const char*> password{"old"};
  auto options = options_for({{redis.address()}});
  options.password = [&] {
    if (password == nullptr) throw std::runtime_error{"the vault is away"};
    return std::string{password} + "\n";
  };
  Store store{options};
  REQUIRE(store.set("k", "1").answered());
  auto admin = redis.connect();
  admin.call({"CONFIG", "SET", "requirepass", "new"});
  check_that_all_are_served(store);

  admin.call({"CLIENT", "KILL", "TYPE", "normal"});
  CHECK_THAT(store.get("k").detail, Catch::Contains("rejected"));
  password = nullptr;
  CHECK(store.set("k", "2").status == Status::not_sent);
  password = "new";
  CHECK(eventually([&] { return store.get("k").reply.text == "1"; }));
}

TEST_CASE("a store takes up new TLS files without a restart") {
  const std::array<CertificateAuthority, 2> authorities;
  const TlsFiles first = authorities[0].issue("redis");
  const TlsFiles second = authorities[1].issue("redis");
  const lab::ReservedPort port;
  const lab::RedisServer redis{{"--tls-port", std::to_string(port.number()), "--tls-cert-file",
                                first.certificate, "--tls-key-file", first.key,
                                "--tls-ca-cert-file", first.ca}};
  auto options = options_for({{"rediss://" + port.address()}});
  options.tls = authorities[0].issue("client");
  Store store{options};
  const std::string value(1'000'000, 'v');
  REQUIRE(store.set("k", value).answered());
  redis.call({"CONFIG", "SET", "tls-cert-file", second.certificate, "tls-key-file", second.key,
              "tls-ca-cert-file", second.ca});
  check_that_all_are_served(store);

  redis.call({"CLIENT", "KILL", "TYPE", "normal"});
  CHECK_THAT(store.get("k").detail, Catch::Contains("TLS failed"));
  CHECK(store.set("k", "2").status == Status::not_sent);
  const TlsFiles renewed = authorities[1].issue("client");
  for (const auto file : {&TlsFiles::ca, &TlsFiles::certificate, &TlsFiles::key}) {
    std::filesystem::rename(renewed.*file, options.tls.*file);
  }
  CHECK(eventually([&] { return store.get("k").reply.text == value; }));
}

TEST_CASE("a full TLS port charges no breaker while the store has a connection to it") {
  const CertificateAuthority authority;
  const TlsFiles files = authority.issue("redis");
  const lab::ReservedPort port;
  const lab::RedisServer redis{{"--tls-port", std::to_string(port.number()), "--tls-cert-file",
                                files.certificate, "--tls-key-file", files.key,
                                "--tls-ca-cert-file", files.ca}};
  auto options = options_for({{"rediss://" + port.address()}});
  options.tls = authority.issue("client");
  options.gate.breaker = {.min_failures = 1, .failure_rate = 0};
  std::atomic<int> trips{0};
  options.gate.on_breaker = [&](const BreakerEvent&) { ++trips; };
  Store store{options};
  REQUIRE(store.call({"CONFIG", "SET", "maxclients", "1"}).answered());
  CHECK(eventually([&] {
    check_that_all_are_served(store);
    return !store.call({"INFO", "stats"}).reply.text.contains("rejected_connections:0");
  }));
  CHECK(trips == 0);
}

TEST_CASE("a store follows a fixed address that moves off a demoted primary") {
  // A symbolic link stands for a DNS name: it moves new connections, and leaves the open ones.
  const lab::ScratchDirectory directory;
  const auto path = [&](const char* name) { return (directory.path() / name).string(); };
  const lab::RedisServer old_primary{{"--unixsocket", path("old")}};
  const lab::RedisServer new_primary{{"--unixsocket", path("new")}};
  const lab::ReservedPort nobody;
  const auto point_at = [&](const char* name) {
    std::filesystem::create_symlink(path(name), path("next"));
    std::filesystem::rename(path("next"), path("primary"));
  };
  old_primary.call({"SET", "k", "old"});
  new_primary.call({"SET", "k", "new"});
  old_primary.call({"ACL", "SETUSER", "default", "-info", "-role"});
  point_at("old");
  Store store{options_for({{"unix:" + path("primary")}})};
  check_that_all_are_served(store);
  old_primary.call({"REPLICAOF", "127.0.0.1", std::to_string(nobody.number())});

  SECTION("a caller that only reads") {
    CHECK(eventually([&] { return store.get("k").source == Source::replica; }));
    CHECK(store.get("k").stale);
    point_at("new");
    CHECK(eventually([&] { return store.get("k").reply.text == "new"; }));
  }
  SECTION("a caller that writes") {
    const std::vector<std::vector<std::string_view>> mixed{{"GET", "k"}, {"SET", "a", "1"}};
    const auto results = store.pipeline(mixed);
    CHECK(results[0].stale);
    CHECK(results[1].reply.error_code() == "READONLY");
    point_at("new");
    CHECK(eventually([&] { return store.set("a", "1").answered(); }));
  }
  const Result result = store.get("k");
  CHECK(result.source == Source::primary);
  CHECK_FALSE(result.stale);
}

TEST_CASE("a reply that never ends is given up at the deadline, with its connection") {
  const auto [opening, repeated] = GENERATE(table<std::string, std::string>({
      {"$2000000000\r\n", "x"},
      {"+", "x"},
      {"*2000000000\r\n", ":1\r\n"},
  }));
  CAPTURE(opening);
  const FloodingServer server{opening, repeated};
  auto options = options_for({{server.address()}});
  options.gate.breaker.enabled = false;
  Store store{options};
  // Reading on, the call would end at a limit of size, with the reason `connection`.
  CHECK(eventually([&] {
    const Result result = store.set("k", "v", {.deadline = 30ms});
    CHECK_FALSE(result.answered());
    CHECK(result.reason != Reason::connection);
    return server.hang_ups() > 0;
  }));
}

TEST_CASE("a reply that nests too deeply is refused, and the fallback answers") {
  const FloodingServer server{"*1\r\n", "*1\r\n"};
  auto options = options_for({{server.address()}});
  options.origin = origin_of;
  Store store{options};
  const Result write = store.set("k", "v");
  CHECK(write.status == Status::unknown);
  CHECK_THAT(write.detail, Catch::Contains("nested too deeply"));
  CHECK(store.get("k").source == Source::origin);
}

TEST_CASE("a reply that nobody asked for reaches no later call") {
  const FloodingServer server{"+first\r\n", "+unasked\r\n"};
  Store store{options_for({{server.address()}})};
  for (int call = 0; call < 3; ++call) CHECK(store.get("k").reply.text == "first");
}
