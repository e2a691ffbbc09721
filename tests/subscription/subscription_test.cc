#include <atomic>
#include <catch2/catch.hpp>
#include <csignal>

#include "subscription/verdict_table.h"
#include "tests/support/verdicts.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/verdict_recorder.h"

namespace precog::test {
namespace {

using Lines = std::vector<std::string>;

Verdict aliased(const std::string& shard, Lines aliases) {
  Verdict verdict = about(shard, ok());
  verdict.aliases = std::move(aliases);
  return verdict;
}

// Each name in the verdicts, with its state.
Lines states(const std::vector<Verdict>& verdicts) {
  Lines lines;
  for (const Verdict& verdict : verdicts) {
    for (const auto& known_as : all_names(verdict))
      lines.push_back(known_as + " " + std::string{name(verdict.state)});
  }
  return lines;
}

}  // namespace

TEST_CASE("a table believes its stream, but not a new stream that is behind the last") {
  VerdictTable table;
  const auto takes = [&](const Verdict& verdict) {
    return !table.apply({.verdicts = {verdict}}, at(0s)).empty();
  };
  CHECK(takes(about("a", ok(), 5)));
  CHECK(takes(about("a", cut(), 5)));
  table.change_stream({});
  CHECK_FALSE(takes(about("a", ok(), 3)));
  CHECK_FALSE(takes(about("a", ok(), 4)));
  CHECK(takes(about("a", ok(), 5)));
  CHECK(table.next_lapse() == Instant::max());

  table.change_stream({});
  Verdict restarted = about("a", ok(), 2);
  restarted.epoch = 1;
  CHECK(takes(restarted));
  table.change_stream({});
  CHECK(table.lose_agent().at(0).cause == "agent_lost");
  CHECK(table.lose_agent().empty());
  restarted.sequence = 1;
  CHECK(takes(restarted));
}

TEST_CASE("after a failover, a table waits before it believes an agent's earlier epoch") {
  const auto of_run = [](std::uint64_t epoch, const Verdict& base) {
    Verdict verdict = about("a", base, 1);
    verdict.epoch = epoch;
    verdict.source = "sidecar";
    return Update{.verdicts = {verdict}};
  };
  VerdictTable table;
  table.apply(of_run(5, ok()), at(0s));
  table.change_stream({});
  CHECK(table.apply(of_run(4, cut()), at(0s)).empty());
  SECTION("the new relay was only behind") {
    CHECK(table.apply(of_run(5, ok()), at(1s)).size() == 1);
    CHECK(table.next_lapse() == Instant::max());
  }
  SECTION("the agent's clock was set back") {
    CHECK(table.apply(of_run(4, ok()), at(1s)).empty());
    CHECK(table.next_lapse() == at(max_lease));
    CHECK(table.lapse_leases(at(max_lease)).at(0).epoch == 4);
    CHECK(table.next_lapse() == Instant::max());
  }
}

TEST_CASE("a table lets a cut lapse unless it is renewed, however long its lease claims to be") {
  VerdictTable table;
  Verdict verdict = about("a", cut(), 1);
  verdict.lease = 1h;
  table.apply({.verdicts = {verdict, about("b", cut(), 1)}}, at(0s));
  table.apply({.verdicts = {about("b", cut(), 2)}}, at(1s));
  CHECK(table.next_lapse() == at(max_lease));
  CHECK(table.lapse_leases(at(max_lease - 1us)).empty());
  CHECK(table.lapse_leases(at(max_lease)).size() == 1);
  CHECK(table.find("a")->cause == "lease_lapsed");
  CHECK(table.find("a")->state == State::blind);
  CHECK(table.find("b")->state == State::cut);
}

TEST_CASE("a table follows a name as it appears, passes between shards and goes") {
  VerdictTable table;
  const auto apply = [&](const Update& update) { return states(table.apply(update, at(0s))); };
  table.change_stream({"n"});
  CHECK(apply({.unknown_shards = {"n"}, .snapshot = true}) == Lines{"n blind"});
  CHECK(table.find("n")->cause == "unknown_shard");
  CHECK(apply({.verdicts = {about("n", ok())}}) == Lines{"n ok"});
  CHECK(apply({.verdicts = {aliased("a", {"n"})}}) == Lines{"a ok", "n ok"});
  CHECK(apply({.verdicts = {aliased("b", {"n"})}}) == Lines{"b ok", "n ok", "a blind"});
  CHECK(table.find("n")->shard == "b");
  CHECK(apply({.unknown_shards = {"n"}}) == Lines{"n blind", "b blind"});
  CHECK(table.all().size() == 1);
}

TEST_CASE("a table of all shards forgets those that are withdrawn, renamed or left out") {
  VerdictTable table;
  const auto apply = [&](const Update& update) { return states(table.apply(update, at(0s))); };
  apply({.verdicts = {about("a", cut()), about("b", ok()), about("c", ok())}});
  CHECK(apply({.unknown_shards = {"a"}}) == Lines{"a blind"});
  CHECK(apply({.verdicts = {aliased("d", {"b"})}, .unknown_shards = {"b"}}) ==
        Lines{"d ok", "b ok"});
  CHECK(apply({.snapshot = true}) == Lines{"c blind", "d blind", "b blind"});
  CHECK(table.all().empty());
  CHECK(table.next_lapse() == Instant::max());
}

TEST_CASE("subscribers spread over a pair of agents, and outlive either") {
  const lab::RedisServer redis;
  lab::AgentProcess first{{"--redis", redis.address(), "--deadline", "30s"}};
  const lab::AgentProcess second{{"--redis", redis.address(), "--deadline", "40s"}};
  for (const auto& agent : {first.address(), second.address()})
    lab::VerdictRecorder{{.agents = {agent}}}.await(State::ok);
  const SubscriptionOptions options{.agents = {first.address(), second.address()}};
  std::optional<lab::VerdictRecorder> watcher;
  for (const auto deadline : {40s, 30s}) {
    REQUIRE(lab::eventually(
        [&] { return watcher.emplace(options).await(State::ok).verdict.deadline == deadline; }));
  }
  first.process().signal(GENERATE(SIGKILL, SIGSTOP));
  CHECK(lab::eventually(
      [&] { return watcher->subscription().verdict(redis.address())->deadline == 40s; }));
}

TEST_CASE("a subscription changes its shards without going blind") {
  const lab::RedisServer kept;
  const lab::RedisServer added;
  const lab::AgentProcess agent{{"--redis", kept.address(), added.address(), "--deadline", "30s"}};
  lab::VerdictRecorder{{.agents = {agent.address()}, .shards = {kept.address()}}}.await(State::ok);
  std::atomic<int> blindings = 0;
  Subscription subscription{
      {.agents = {agent.address()}, .shards = {kept.address()}, .heartbeat = 10s},
      [&](const Verdict& verdict) {
        if (verdict.shard == kept.address() && verdict.state == State::blind) ++blindings;
      }};
  REQUIRE(subscription.wait_for_snapshot(20s));
  CHECK_FALSE(subscription.verdict(added.address()));
  subscription.set_shards({kept.address(), added.address()});
  REQUIRE(subscription.wait_for_snapshot(20s));
  CHECK(subscription.verdicts().size() == 2);
  CHECK(blindings == 0);

  subscription.set_shards({added.address()});
  REQUIRE(subscription.wait_for_snapshot(20s));
  CHECK_FALSE(subscription.verdict(kept.address()));
  CHECK_THROWS_AS(subscription.set_shards({"no address"}), std::invalid_argument);
}

}  // namespace precog::test
