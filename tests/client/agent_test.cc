// The store and the examples, with a real agent.
#include <precog/subscription.h>

#include "common/clock.h"
#include "tests/client/fixtures.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/postgres_server.h"
#include "tools/lab/scratch_directory.h"
#include "tools/lab/verdict_recorder.h"

using namespace precog;
using namespace precog::test;

namespace {

struct Watched {
  Watched() {
    const Subscription subscription{{.agents = {agent.address()}}};
    REQUIRE(eventually([&] {
      const auto verdict = subscription.verdict(redis.address());
      return verdict && verdict->state == State::ok;
    }));
  }

  // The callers' deadline is far above the agent's, so that a busy machine fails no test.
  StoreOptions options() const {
    auto result = options_for({{redis.address()}});
    result.deadline = 2s;
    result.gate.agents = {agent.address()};
    return result;
  }

  lab::RedisServer redis;
  lab::AgentProcess agent{{"--redis", redis.address(), "--deadline", "100ms"}};
};

struct Tally {
  std::atomic<int> from_primary{0};
  std::atomic<int> from_origin{0};
  std::atomic<int> timed_out{0};
  std::atomic<int> wrong{0};  // Unanswered, or given another key's value.
};

// Reads from more threads than there are connections, for as long as it lives.
class Load {
 public:
  Load(Store& store, const lab::RedisServer& redis) {
    for (int index = 0; index < 24; ++index) {
      const auto key = std::to_string(index);
      redis.call({"SET", key, *origin_of(key, {})});
      threads_.emplace_back([this, &store, key](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) count(key, store.get(key));
      });
    }
  }

  bool reaches_primary() {
    return eventually(
        [&, before = tally.from_primary.load()] { return tally.from_primary > before + 100; });
  }

  Tally tally;

 private:
  void count(const std::string& key, const Result& result) {
    ++(result.source == Source::primary ? tally.from_primary : tally.from_origin);
    if (result.reason == Reason::timeout) ++tally.timed_out;
    if (result.reply.text != origin_of(key, {})) ++tally.wrong;
  }

  std::vector<std::jthread> threads_;
};

// Runs an example through a freeze, and looks for each line in what it prints from then on.
void check_example(Watched& watched, const std::vector<std::string>& command,
                   const std::string& when_healthy, const std::string& when_frozen) {
  const lab::ScratchDirectory directory;
  watched.redis.call({"SET", "greeting", "hello"});
  const lab::Process example{
      command,
      {.output = directory.path() / "output", .environment = {"PYTHONPATH=" PYTHON_MODULES}}};
  const auto expect = [&](const std::string& line) {
    const auto from = directory.read("output").size();
    const bool printed =
        eventually([&] { return directory.read("output").find(line, from) != std::string::npos; });
    INFO(directory.read("output"));
    REQUIRE(printed);
  };
  expect(when_healthy);
  {
    const Freeze freeze{watched.redis.process()};
    expect(when_frozen);
  }
  expect(when_healthy);
}

}  // namespace

TEST_CASE_METHOD(Watched, "through a freeze under load no read times out or gets another's reply") {
  auto with_origin = options();
  with_origin.origin = origin_of;
  Store store{with_origin};
  REQUIRE(store.gate().wait_for_agent(20s));
  Load load{store, redis};
  REQUIRE(load.reaches_primary());
  {
    const Freeze freeze{redis.process()};
    std::this_thread::sleep_for(2s);
  }
  CHECK(load.reaches_primary());
  CHECK(load.tally.from_origin > 100);
  CHECK(load.tally.timed_out == 0);
  CHECK(load.tally.wrong == 0);
}

TEST_CASE_METHOD(Watched, "harmless stalls fail no call that has no fallback, even when cut") {
  std::atomic<int> cuts{0};
  auto counting = options();
  counting.gate.on_cut = [&](const std::string&, Scopes scopes) { cuts += scopes.empty() ? 0 : 1; };
  Store store{counting};
  Load load{store, redis};
  REQUIRE(eventually([&] {
    REQUIRE(load.reaches_primary());
    redis.call({"EVAL", lab::busy_script, "0", "30000"});
    const Freeze freeze{redis.process()};
    std::this_thread::sleep_for(40ms);
    return cuts >= 2;  // Once a stall has twice proved harmless, it is no longer cut.
  }));
  CHECK(load.reaches_primary());
  CHECK(load.tally.wrong == 0);
}

TEST_CASE_METHOD(Watched, "without its agent a store does what the breaker alone does") {
  auto with_origin = options();
  with_origin.origin = origin_of;
  with_origin.attempt_timeout = 100ms;
  with_origin.gate.breaker = {.window = 600ms, .min_failures = 2, .first_pause = 1s};
  std::optional<Store> store{with_origin};
  REQUIRE(store->gate().wait_for_agent(20s));
  std::optional<Freeze> frozen_agent;
  SECTION("there never was one") {
    with_origin.gate.agents = {};
    store.emplace(with_origin);
  }
  SECTION("it is absent from the start") {
    agent.process().signal(SIGKILL);
    store.emplace(with_origin);
  }
  SECTION("it is killed or frozen in the middle of a cut") {
    const Freeze freeze{redis.process()};
    REQUIRE(eventually([&] { return store->get("k").reason == Reason::cut; }));
    SECTION("killed") { agent.process().signal(SIGKILL); }
    SECTION("frozen") { frozen_agent.emplace(agent.process()); }
  }
  // Steady answers for longer than the breaker's window, so that every case starts alike.
  auto troubled_at = clock_now();
  REQUIRE(eventually([&] {
    const auto now = clock_now();
    if (store->get("k").source != Source::primary) troubled_at = now;
    return now - troubled_at > with_origin.gate.breaker.window;
  }));

  const Freeze freeze{redis.process()};
  for (const Reason reason : {Reason::timeout, Reason::timeout, Reason::breaker}) {
    const Result result = store->get("k");
    CHECK(result.reason == reason);
    CHECK(result.source == Source::origin);
  }
}

TEST_CASE_METHOD(Watched, "the gate example falls back through a freeze") {
  check_example(*this,
                {lab::sibling_program("example-gate"), "127.0.0.1", std::to_string(redis.port()),
                 agent.address()},
                "redis: hello", "fallback (cut)");
}

TEST_CASE_METHOD(Watched, "the store example reads PostgreSQL through a freeze") {
  const lab::PostgresServer postgres;
  check_example(
      *this,
      {lab::sibling_program("example-store"), redis.address(), postgres.address(), agent.address()},
      "ok from primary: Ada", "ok from second_store: Ada");
}

TEST_CASE_METHOD(Watched, "the Python example falls back through a freeze") {
  const CertificateAuthority authority;
  const lab::AgentProcess secure{with_tls({"--redis", redis.address()}, authority.issue("agent"))};
  const TlsFiles tls = authority.issue("client");
  std::vector<std::string> command{"/usr/bin/python3", PYTHON_EXAMPLE, "127.0.0.1",
                                   std::to_string(redis.port())};
  SECTION("without TLS") { command.push_back(agent.address()); }
  SECTION("with it") {
    lab::VerdictRecorder{{.agents = {secure.address()}, .tls = tls}}.await(State::ok);
    command.insert(command.end(), {secure.address(), tls.ca, tls.key, tls.certificate});
  }
  check_example(*this, command, "redis: hello", "fallback (cut)");
}
