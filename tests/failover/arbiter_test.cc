#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <ranges>

#include "agent/failover/primary_arbiter.h"
#include "models/assessment.h"

namespace precog::agent {
namespace {

using Names = std::set<std::string>;

// Servers that change their ids as Redis does, an arbiter, and what its subscribers have received.
// At first "a" is the primary, and "b" and "c" are its replicas.
struct SimulatedSet {
  struct Server {
    Role role = Role::replica;
    Lineage lineage{.id = 1};
    std::string follows = "a";
    bool down = false;
    std::optional<Term> term;  // As its sidecar reports it to a relay.
  };

  SimulatedSet() {
    servers = {{"a", {.role = Role::primary, .follows = ""}}, {"b", {}}, {"c", {}}};
    report();
  }

  Verdict verdict_on(const std::string& name) const {
    const Server& server = servers.at(name);
    Verdict verdict = server.down ? models::cut(models::all_calls, "down", "") : Verdict{State::ok};
    verdict.shard = name;
    verdict.term = server.term;
    if (server.down) return verdict;
    verdict.role = server.role;
    verdict.lineage = server.lineage;
    verdict.lineage->replicas =
        std::ranges::count(servers | std::views::values, name, &Server::follows);
    return verdict;
  }

  void report() {
    for (const auto& [name, server] : servers) {
      if (!unwatched.contains(name)) arbiter.accept(verdict_on(name), now);
      collect();
    }
  }

  void collect() {
    const auto changes = arbiter.take_changes(now);
    losing_replicas.insert_range(changes.losing_replicas);
    for (const Verdict& verdict : changes.verdicts) {
      received[verdict.shard] = {verdict, now};
      if (verdict.cause == "deposed") ever_deposed.insert(verdict.shard);
    }
  }

  void pass(Duration span) {
    for (const Instant end = now + span; now < end;) {
      now += 50ms;
      for (const auto& [name, shard] : auto{arbiter.servers_to_ask()}) {
        arbiter.accept_answer(verdict_on(name), now);
        collect();
      }
      if (now >= arbiter.next_due()) collect();
    }
  }

  void promote(const std::string& name) {
    Server& server = servers[name];
    server = {Role::primary, {++last_id, server.lineage.id, true}, ""};
    report();
  }
  void follow(const std::string& name, const std::string& primary) {
    servers[name] = {.lineage = {.id = servers[primary].lineage.id}, .follows = primary};
    report();
  }
  void set_down(const std::string& name, bool down) {
    servers[name].down = down;
    report();
  }
  void restart(const std::string& name, bool from_dump = false) {
    Server& server = servers[name];
    server = {Role::primary, {++last_id, from_dump ? server.lineage.id : 0}, ""};
    report();
  }
  void list(const std::string& primary, std::uint64_t epoch, bool in_cluster = false) {
    std::map<std::string, Listing> listings;
    for (const auto& [name, server] : servers)
      listings[name] = {primary, {"set", epoch}, in_cluster};
    arbiter.set_listings(listings);
    collect();
  }
  void restart_agent() {
    arbiter = {};
    received.clear();
    report();
  }

  Names with_cause(std::string_view cause) const {
    Names names;
    for (const auto& [name, last] : received) {
      const auto& [verdict, at] = last;
      const bool has_lapsed = verdict.state == State::cut && now >= at + verdict.lease;
      if (verdict.cause == cause && !has_lapsed) names.insert(name);
    }
    return names;
  }
  Names deposed() const { return with_cause("deposed"); }
  Names warned() const { return with_cause("two_primaries"); }

  Instant now{1h};
  std::uint64_t last_id = 1;
  std::map<std::string, Server> servers;
  Names unwatched;
  PrimaryArbiter arbiter;
  std::map<std::string, std::pair<Verdict, Instant>> received;
  Names ever_deposed;
  Names losing_replicas;
};

}  // namespace

TEST_CASE_METHOD(SimulatedSet, "a deposed primary stays cut through doubts and other cuts") {
  list("a", 0);
  promote("b");
  list("b", 1);
  const auto report_as = [&](const std::string& name, State state, Scopes scopes, double fraction) {
    Verdict verdict = verdict_on(name);
    std::tie(verdict.state, verdict.scopes, verdict.fraction) = std::tie(state, scopes, fraction);
    verdict.cause = "other";
    arbiter.accept(verdict, now);
    collect();
    pass(5s);
  };
  SECTION("its probes are denied") { report_as("a", State::blind, {}, 0); }
  SECTION("its successor's probes are denied") { report_as("b", State::blind, {}, 0); }
  SECTION("it is overloaded") {
    report_as("a", State::cut, models::all_calls, 0.3);
    CHECK(received["a"].first.other_cuts ==
          std::vector<OtherCut>{{models::all_calls, 0.3, "other"}});
  }
  CHECK(deposed() == Names{"a"});
}

TEST_CASE_METHOD(SimulatedSet, "a forced failover cuts the old primary's writes until it follows") {
  list("a", 0);
  const bool sentinel_is_first = GENERATE(false, true);
  if (sentinel_is_first) list("b", 1);
  CHECK(deposed().empty());
  promote("b");
  list("b", 1);
  CHECK(deposed() == Names{"a"});
  CHECK(headline(received["a"].first) == "cut writes");
  pass(11s);
  CHECK(deposed() == Names{"a"});
  CHECK(warned().empty());
  follow("a", "b");
  CHECK(deposed().empty());
  CHECK(arbiter.next_due() == Instant::max());

  // A fail-back, of which the Sentinel learns late.
  promote("a");
  pass(3s);
  CHECK(deposed().empty());
  list("a", 2);
  CHECK(deposed() == Names{"b"});
}

TEST_CASE_METHOD(SimulatedSet,
                 "a Sentinel's nominee deposes the primary ahead of the announcement") {
  if (GENERATE(false, true)) unwatched = {"b", "c"};
  restart_agent();
  list("a", 0);
  arbiter.accept_nominee("a", "b", now);
  pass(100ms);
  CHECK(deposed().empty());
  promote("b");
  CHECK(losing_replicas == Names{"a"});
  pass(50ms);
  CHECK(deposed() == Names{"a"});
  const bool is_confirmed = GENERATE(false, true);
  if (is_confirmed) list("b", 1);
  CHECK(deposed() == Names{"a"});
  pass(PrimaryArbiter::nomination_lasts);
  CHECK(deposed().empty() != is_confirmed);
}

TEST_CASE_METHOD(SimulatedSet,
                 "a view that gave the new epoch to the old primary does not shield it") {
  list("a", 0);
  promote("b");
  list("a", 1);
  list("b", 1);
  CHECK(deposed() == Names{"a"});
}

TEST_CASE_METHOD(SimulatedSet, "a primary that returns after a failover is cut from the start") {
  const bool has_sentinel = GENERATE(false, true);
  if (has_sentinel) list("a", 0);
  set_down("a", true);
  pass(2s);
  promote("b");
  if (has_sentinel) list("b", 1);
  pass(1min);
  CHECK(received["a"].first.cause == "down");
  CHECK(received["a"].first.other_cuts == std::vector<OtherCut>{{{Scope::writes}, 1, "deposed"}});
  SECTION("empty") { restart("a"); }
  SECTION("from its dump") { restart("a", true); }
  SECTION("thawed") { set_down("a", false); }
  SECTION("twice") {
    restart("a");
    restart("a");
  }
  CHECK(deposed() == Names{"a"});
  CHECK(ever_deposed == Names{"a"});
}

TEST_CASE_METHOD(SimulatedSet,
                 "a quick restart is an outage, even if INFO is answered before PING") {
  set_down("a", true);
  promote("b");
  Verdict loading = verdict_on("a");
  loading.role = Role::primary;
  loading.lineage = Lineage{.id = last_id + 1};
  arbiter.accept(loading, now);
  restart("a");
  CHECK(deposed() == Names{"a"});
}

TEST_CASE_METHOD(SimulatedSet, "an agent that starts after the failover believes Sentinel") {
  promote("b");
  const int fate = GENERATE(0, 1, 2);
  if (fate > 0) restart("a", fate == 2);
  if (GENERATE(false, true)) unwatched = {"b", "c"};
  restart_agent();
  list("b", 1);
  pass(50ms);
  CHECK(deposed() == Names{"a"});
  CHECK(received.size() == 3 - unwatched.size());
}

TEST_CASE_METHOD(SimulatedSet, "a Sentinel that lags never has the true primary cut") {
  list("a", 0);
  set_down("a", true);
  pass(2s);
  promote("b");
  restart("a", GENERATE(false, true));
  if (GENERATE(false, true)) {
    restart_agent();
    list("a", 0);
  }
  pass(5s);
  CHECK(ever_deposed.empty());
  CHECK(warned() == Names{"a", "b"});
  list("b", 1);
  CHECK(deposed() == Names{"a"});
  list("a", 0);
  pass(5s);
  CHECK(ever_deposed == Names{"a"});
}

TEST_CASE_METHOD(SimulatedSet, "a failover that Sentinel abandons cuts nothing") {
  list("a", 3);
  set_down("a", true);
  pass(5s);
  promote("b");
  set_down("a", false);
  pass(8s);
  follow("b", "a");
  CHECK(ever_deposed.empty());
  CHECK(warned().empty());
}

TEST_CASE_METHOD(SimulatedSet, "a replica that is detached on purpose is only a warning") {
  SECTION("for a backup") { promote("b"); }
  SECTION("during a stall") {
    set_down("a", true);
    promote("b");
    pass(shortest_outage - 50ms);
    set_down("a", false);
  }
  SECTION("before the primary restarts") {
    promote("b");
    pass(1min);
    set_down("a", true);
    pass(5s);
    restart("a", true);
  }
  SECTION("with a replica of its own, and then a new one") {
    follow("c", "b");
    promote("b");
    follow("c", "b");
    follow("d", "b");
  }
  SECTION("during a drain") {
    Verdict drained = verdict_on("a");
    drained.state = State::cut;
    drained.scopes = models::all_calls;
    drained.fraction = 1;
    drained.cause = "drain";
    arbiter.accept(drained, now);
    unwatched = {"a"};
    promote("b");
    pass(5s);
    unwatched.clear();
    report();
  }
  pass(1min);
  CHECK(ever_deposed.empty());
  CHECK(warned() == Names{"a", "b"});
  arbiter.withdraw("b");
  received.erase("b");
  collect();
  CHECK(warned().empty());
}

TEST_CASE_METHOD(SimulatedSet, "a promotion by hand counts once the other replicas move over") {
  promote("b");
  pass(PrimaryArbiter::warn_after - 100ms);
  CHECK(warned().empty());
  follow("c", "b");
  CHECK(deposed() == Names{"a"});
  follow("b", "a");
  CHECK(deposed().empty());
}

TEST_CASE_METHOD(SimulatedSet, "the cut outlasts a stall of the new primary, but not its death") {
  const auto setup = GENERATE(as<std::string>{}, "by address", "Sentinel", "sidecar");
  if (setup == "sidecar") {
    unwatched = {"b", "c"};
    restart_agent();
  }
  set_down("a", true);
  promote("b");
  if (setup != "by address") list("b", 1);
  pass(1s);
  restart("a");
  set_down("b", true);
  pass(shortest_outage - 100ms);
  CHECK(deposed() == Names{"a"});
  pass(300ms);
  CHECK(received["a"].first.state == State::ok);
  pass(PrimaryArbiter::forget_successor_after);
  set_down("b", false);
  pass(2s);
  // Without Sentinel, applications may have returned to the old one.
  CHECK(deposed().empty() == (setup == "by address"));
}

TEST_CASE_METHOD(SimulatedSet, "a successor that restarts deposes nobody") {
  set_down("a", true);
  promote("b");
  restart("a");
  restart("b");
  pass(100ms);
  CHECK(deposed().empty());
}

TEST_CASE_METHOD(SimulatedSet, "a primary stays deposed through later failovers") {
  set_down("a", true);
  promote("b");
  follow("c", "b");
  SECTION("planned") {
    promote("c");
    follow("b", "c");
  }
  SECTION("after a crash") {
    set_down("b", true);
    promote("c");
  }
  pass(1min);
  restart("a");
  CHECK(deposed() == Names{"a"});
  CHECK_THAT(received["a"].first.evidence, Catch::StartsWith("c has taken over"));
}

TEST_CASE_METHOD(SimulatedSet, "a relay ranks the terms of one set, and no others") {
  servers["a"].term = {"mymaster", 4};
  promote("b");
  SECTION("a later term") {
    servers["b"].term = {"mymaster", 5};
    report();
    CHECK(deposed() == Names{"a"});
    return;
  }
  SECTION("a node that was reset and given other slots") { servers["b"].term = {"other", 5}; }
  SECTION("another set of the same name") {
    servers["b"] = {Role::primary, {77, 76, true}, "", false, Term{"mymaster", 5}};
  }
  report();
  pass(5s);
  CHECK(ever_deposed.empty());
  CHECK(warned().empty());
}

TEST_CASE_METHOD(SimulatedSet, "a relay remembers a server through the loss of its host") {
  promote("b");
  follow("a", "b");
  unwatched = {"b"};
  Verdict lost = models::cut(models::all_calls, "host_lost", "");
  lost.shard = "b";
  lost.role = Role::primary;
  arbiter.accept(lost, now);
  pass(2s);
  promote("a");
  unwatched.clear();
  report();
  CHECK(deposed() == Names{"b"});
}

TEST_CASE_METHOD(SimulatedSet, "a Cluster node that its seed does not know as a primary is asked") {
  list("a", 1, true);
  promote("b");
  unwatched = {"b"};
  servers["b"].term = {"set", 7};
  CHECK(deposed().empty());
  pass(50ms);
  CHECK(deposed() == Names{"a"});
  follow("a", "b");
  list("b", 7, true);
  CHECK(arbiter.servers_to_ask().empty());
}

TEST_CASE_METHOD(SimulatedSet, "an address that moves to the new primary is not cut") {
  set_down("a", true);
  promote("b");
  pass(5s);
  servers["a"] = servers["b"];
  report();
  pass(5s);
  CHECK(ever_deposed.empty());
  CHECK(warned().empty());
}

TEST_CASE_METHOD(SimulatedSet, "servers that were seeded from one dump are not of one set") {
  restart("b", true);
  restart("c", true);
  restart_agent();
  pass(5s);
  CHECK(warned().empty());
}

TEST_CASE_METHOD(SimulatedSet, "a lesser cut does not hide that a primary is deposed") {
  promote("b");
  restart_agent();
  list("b", 1);
  Verdict shedding = verdict_on("a");
  shedding.state = State::cut;
  shedding.scopes = models::all_calls;
  shedding.fraction = 0.3;
  shedding.shadow = GENERATE(false, true);
  arbiter.accept(shedding, now);
  collect();
  CHECK(headline(received["a"].first) == (shedding.shadow ? "would cut writes" : "cut writes"));
}

namespace {

void let_anything_happen() {
  SimulatedSet set;
  const auto below = [](int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); };
  const auto any_server = [&] { return std::string(1, "abc"[below(3)]); };
  const bool has_sentinel = below(2) == 0;
  for (int step = 0; step < 40; ++step) {
    const std::string name = any_server();
    const std::string other = any_server();
    const SimulatedSet::Server& server = set.servers[name];
    const int action = below(7);
    if (action < 2 && server.role == Role::replica) set.promote(name);
    if (action == 2 && name != other) set.follow(name, other);
    if (action == 3) set.set_down(name, !server.down);
    if (action == 4) set.restart(name, below(2) == 0);
    if (action == 5 && has_sentinel) set.list(name, below(step + 1));
    if (action == 6 && below(4) == 0) set.restart_agent();
    set.pass(shortest_outage + 300ms);

    Names working;
    for (const auto& [each, state] : set.servers) {
      if (state.role == Role::primary && !state.down) working.insert(each);
    }
    RC_ASSERT(std::ranges::includes(working, set.deposed()));
    RC_ASSERT(working.empty() || set.deposed() != working);
  }
}

}  // namespace

TEST_CASE("whatever happens to a set, and whatever Sentinel says, a working primary stays uncut") {
  CHECK(rc::check(let_anything_happen));
}

}  // namespace precog::agent
