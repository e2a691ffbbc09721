// Cuts that the caller's own evidence overrules, and cuts that it must not.
#include <precog/subscription.h>

#include <deque>
#include <ranges>

#include "common/clock.h"
#include "tests/client/fixtures.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/sentinel_set.h"
#include "tools/lab/tcp_forwarder.h"

using namespace precog;
using namespace precog::test;

namespace {

bool push(Store& store, const CallOptions& options = {}) {
  return store.call({"LPUSH", "jobs", "job"}, options).answered();
}

// Callers of several kinds, each with a store of its own, and each beside a twin that has no agent.
// Only the agent reaches the server by way of `path`.
struct Twins {
  using Call = std::function<bool(Store&)>;

  Twins() {
    while (stores.size() < calls.size()) stores.emplace_back(options_for({{redis.address()}}));
    subscription.emplace(SubscriptionOptions{.agents = {agent.address()}}, [this](Verdict verdict) {
      verdict.shard = redis.address();
      for (Store& store : stores) store.gate().apply(verdict);
      state = verdict.state;
    });
    REQUIRE(eventually([&] { return state == State::ok; }));
  }

  // Whether each caller comes to be served whenever its twin is, many times in a row.
  bool all_keep_up() {
    std::vector<std::future<bool>> results;
    for (const auto& [call, store] : std::views::zip(calls, stores)) {
      results.push_back(in_background([&] {
        Store twin{options_for({{redis.address()}})};
        int in_a_row = 0;
        return eventually([&] {
          if (call(twin)) in_a_row = call(store) ? in_a_row + 1 : 0;
          return in_a_row >= 8;
        });
      }));
    }
    return std::ranges::all_of(results, [](auto& result) { return result.get(); });
  }

  lab::RedisServer redis;
  lab::TcpForwarder path{redis.port()};
  lab::AgentProcess agent{{"--redis", path.address(), "--deadline", "30ms"}};
  const std::vector<Call> calls{
      [](Store& store) { return push(store, {.deadline = 1s}); },
      [](Store& store) { return store.del("k", {.deadline = 1s, .sheddable = true}).answered(); },
      [](Store& store) { return store.get("k", {.deadline = 1s}).answered(); },
      // It has its own client, and connects for each write.
      [this](Store& store) {
        ShardGate& gate = store.gate().shard(redis.address());
        const Permit permit = gate.admit({.scope = Scope::growth}, clock_now() + 1s);
        if (permit) redis.call({"LPUSH", "jobs", "job"});
        gate.report(permit, Attempt::answered);
        return static_cast<bool>(permit);
      }};
  std::deque<Store> stores;
  std::atomic<State> state{State::blind};
  std::optional<Subscription> subscription;
};

}  // namespace

TEST_CASE_METHOD(Twins, "callers keep up with twins that have no agent, whatever the agent says") {
  std::vector<std::jthread> others;
  std::optional<Freeze> frozen_agent;
  SECTION("the agent loses its path") {
    for (int connection = 0; connection < 64; ++connection) path.silence(connection);
    REQUIRE(eventually([&] { return state == State::cut; }));
  }
  SECTION("clients that ignore it keep the server busy") {
    while (others.size() < 4) {
      others.emplace_back([&](const std::stop_token& stop) {
        for (auto client = redis.connect(); !stop.stop_requested();)
          client.call({"DEBUG", "SLEEP", "0.012"});
      });
    }
    REQUIRE(eventually([&] { return state == State::cut; }));
  }
  SECTION("the agent hangs while the server is stalled") {
    const Freeze freeze{redis.process()};
    REQUIRE(eventually([&] { return state == State::cut; }));
    frozen_agent.emplace(agent.process());
  }
  CHECK(all_keep_up());
}

TEST_CASE("a caller that only writes overrules a wrong cut of any scope") {
  const lab::RedisServer redis;
  redis.call({"ACL", "SETUSER", "producer", "on", ">secret", "~jobs", "+lpush"});
  const auto overrules = [&](const std::string& login, const Verdict& verdict) {
    return in_background([&redis, login, verdict] {
      Store store{options_for({{login + redis.address()}})};
      const auto cutting = keep_applying(store.gate(), about(redis.address(), verdict));
      // The call is held, so it is the one that must test the cut.
      return push(store);
    });
  };
  std::array results{overrules("", cut({Scope::writes})), overrules("", cut({Scope::growth})),
                     overrules("", cut({Scope::connects})),
                     overrules("", cut({Scope::reads, Scope::writes, Scope::connects})),
                     overrules("producer:secret@", cut({Scope::writes}))};
  for (auto& result : results) CHECK(result.get());
  CHECK(redis.call({"LLEN", "jobs"}).integer == std::ssize(results));
}

TEST_CASE("a pool that a wrong cut keeps from growing overrules it") {
  const lab::RedisServer redis;
  Store store{options_for({{redis.address()}})};
  REQUIRE(store.call({"LLEN", "jobs"}).answered());
  const auto cutting = keep_applying(store.gate(), about(redis.address(), cut({Scope::connects})));
  auto worker = in_background([&] { return store.call({"BRPOP", "jobs", "0"}); });
  REQUIRE(eventually([&] { return info_field(redis, "blocked_clients") == "1"; }));
  CHECK(push(store));
  CHECK(worker.get().answered());
}

TEST_CASE("testing a cut that is right leaves every write unsent") {
  lab::RedisServer redis{{"--key-load-delay", "20000", "--loading-process-events-interval-bytes",
                          "1024", "--rdbcompression", "no"}};
  Store store{options_for({{redis.address()}})};
  REQUIRE(push(store));
  Verdict verdict = cut();
  std::function<bool()> was_tested = [&] {
    return redis.reply_contains({"INFO", "commandstats"}, "cmdstat_setrange");
  };
  SECTION("the server is loading, and answers INFO") {
    redis.call({"DEBUG", "POPULATE", "3000", "key", "1024"});
    redis.call({"SAVE"});
    redis.restart();
  }
  SECTION("it is out of memory") {
    redis.call({"CONFIG", "SET", "maxmemory", "1"});
    verdict = cut({Scope::growth});
  }
  SECTION("it has paused writes") {
    redis.call({"CLIENT", "PAUSE", "60000", "WRITE"});
    verdict = cut({Scope::writes});
    was_tested = [&] { return info_field(redis, "blocked_clients") != "0"; };
  }
  const auto cutting = keep_applying(store.gate(), about(redis.address(), verdict));
  int calls_since_test = 0;
  CHECK(eventually([&] {
    store.call({"INFO"}, {.deadline = 100ms});
    const Result write = store.call({"LPUSH", "jobs", "job"}, {.deadline = 100ms});
    REQUIRE(write.status == Status::not_sent);
    return was_tested() && ++calls_since_test == 3;
  }));
}

TEST_CASE("a deposal is overruled only by a store whose Sentinel still names the server") {
  lab::SentinelSet set{{.sentinels = 1}};
  auto options = options_for({});
  options.sentinel = {.addresses = {set.sentinel().address()}, .set = set.name()};
  Store informed{options};
  Store fixed{options_for({{set.primary().address()}})};
  REQUIRE(push(informed));
  Verdict deposed = about(set.primary().address(), cut({Scope::writes}));
  deposed.cause = "deposed";
  const std::array cutting{keep_applying(fixed.gate(), deposed),
                           keep_applying(informed.gate(), deposed)};
  CHECK(push(informed));
  CHECK_FALSE(push(fixed, {.deadline = 100ms}));
}

TEST_CASE("an event loop's holds are bounded, and each says when to ask again") {
  Gate gate{{"a:1"}, {.agents = {}, .max_held = 1}};
  Verdict drain = about("a:1", cut());
  drain.cause = "drain";
  const auto cutting = keep_applying(gate, drain);
  const auto check = [&](Hold& hold) {
    return gate.shard("a:1").check({.scope = Scope::writes}, clock_now() + 1h, hold).action;
  };
  std::optional<Hold> first{std::in_place};
  Hold second;
  CHECK(check(*first) == Permit::Action::hold);
  CHECK(first->ask_again_at() <= clock_now() + max_lease);
  CHECK(check(second) == Permit::Action::divert);
  first.reset();
  CHECK(check(second) == Permit::Action::hold);
}

TEST_CASE("a call that times out after its own probe leaves the cut overruled") {
  const lab::RedisServer redis;
  Store store{options_for({{redis.address()}})};
  const auto cutting = keep_applying(store.gate(), about(redis.address(), cut({Scope::reads})));
  // The pause lets the probe through, and holds up the call, which is classed as a read here.
  redis.call({"CLIENT", "PAUSE", "60000", "WRITE"});
  const CallOptions as_read{.deadline = 300ms, .scope = Scope::reads};
  REQUIRE(eventually([&] { return store.call({"DEL", "k"}, as_read).reason == Reason::timeout; }));
  Hold hold;
  CHECK(store.gate().shard(redis.address()).check({}, clock_now() + 1s, hold).action ==
        Permit::Action::send);
}
