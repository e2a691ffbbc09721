#include <precog/store.h>
#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "agent/serving/caller.h"
#include "agent/serving/control_socket.h"
#include "agent/serving/overrides.h"
#include "tests/agent/run_precog.h"
#include "tests/agent/watched_redis.h"
#include "tests/support/certificate_authority.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"
#include "tools/lab/tcp_forwarder.h"

namespace precog {
namespace {

using Catch::Contains;
using Words = std::vector<std::string>;

Instant at(Duration elapsed) { return Instant{1h + elapsed}; }

Verdict healthy(const std::string& shard) {
  return {.state = State::ok, .role = Role::primary, .shard = shard, .aliases = {"local:1"}};
}

Verdict stalled(const std::string& shard) {
  return {.state = State::cut,
          .scopes = {Scope::reads},
          .fraction = 1,
          .cause = "stall",
          .shard = shard,
          .lease = 1s};
}

// Overrides, driven as the agent drives them, and the last verdicts that a subscriber received.
struct OverridesFixture {
  void receive(const Verdict& verdict) { received[verdict.shard] = {verdict, now}; }
  void accept(const Verdict& verdict) { receive(overrides.accept(verdict, now)); }

  void publish_changes() {
    const auto changes = overrides.take_changes(now);
    for (const Verdict& verdict : changes.verdicts) receive(verdict);
    for (const auto& shard : changes.withdrawn) received.erase(shard);
  }
  void drain(const std::string& shard, Duration length) {
    overrides.drain(shard, length, "ops", now);
    publish_changes();
  }
  void suspend(Duration length) {
    overrides.suspend(length, now);
    publish_changes();
  }
  void pass(Duration span) {
    const Instant end = now + span;
    for (auto due = overrides.next_due(); due && *due <= end; due = overrides.next_due()) {
      now = *due;
      publish_changes();
    }
    now = end;
  }

  const Verdict& of(const std::string& shard) const { return received.at(shard).first; }
  bool is_cut(const std::string& shard) const {
    const auto& [verdict, received_at] = received.at(shard);
    return verdict.cuts(Scope::reads) && now < received_at + verdict.lease;
  }

  agent::Overrides overrides;
  Instant now = at(0s);
  std::map<std::string, std::pair<Verdict, Instant>> received;
};

// Runs drain or suspend, and returns all that it printed.
std::string run_order(const lab::AgentProcess& agent, Words words, int status = 0) {
  words.insert(words.end(), {"--agent", agent.address()});
  const auto ran = run_precog(words);
  INFO(ran.errors);
  CHECK(ran.status == status);
  return ran.output + ran.errors;
}

}  // namespace

TEST_CASE_METHOD(OverridesFixture,
                 "a drain holds until it expires, and the latest real verdict then returns") {
  accept(healthy("a:1"));
  accept(healthy("b:1"));
  drain("a:1", 30s);
  CHECK(of("a:1").cause == "drain");
  CHECK(of("a:1").ends_in == 30s);
  CHECK(of("b:1") == healthy("b:1"));

  pass(10s);
  Verdict demoted = healthy("a:1");
  demoted.role = Role::replica;
  accept(demoted);
  CHECK(of("a:1").role == Role::replica);
  pass(20s - 1us);
  CHECK(is_cut("a:1"));
  pass(1us);
  CHECK(of("a:1") == demoted);
  CHECK_FALSE(overrides.next_due());
}

TEST_CASE_METHOD(OverridesFixture, "a drain outlasts the withdrawal of its shard") {
  accept(healthy("a:1"));
  drain("a:1", 5s);
  CHECK_FALSE(overrides.withdraw("a:1"));
  pass(4s);
  CHECK(is_cut("a:1"));
  const bool returns = GENERATE(false, true);
  if (returns) accept(healthy("a:1"));
  pass(1s);
  CHECK(received.contains("a:1") == returns);
  CHECK(overrides.shards_called("a:1").empty() != returns);
}

TEST_CASE_METHOD(OverridesFixture,
                 "an alias may stand for several shards, and a name for only one") {
  accept(healthy("a:1"));
  CHECK(overrides.shards_called("local:1") == Words{"a:1"});
  accept(healthy("b:1"));
  CHECK(overrides.shards_called("local:1") == Words{"a:1", "b:1"});
  accept(healthy("local:1"));
  CHECK(overrides.shards_called("local:1") == Words{"local:1"});
}

TEST_CASE("a shard is cut exactly while drained or truly cut, and not suspended") {
  const auto property = [] {
    OverridesFixture run;
    run.accept(healthy("a:1"));
    Instant stalled_until{};
    Instant drained_until{};
    Instant suspended_until{};
    for (int step = 0; step < 60; ++step) {
      const Duration span = 100ms * *rc::gen::inRange(0, 60);
      const int action = *rc::gen::resize(100, rc::gen::inRange(0, 7));
      if (action < 2) {
        run.accept(action == 0 ? healthy("a:1") : stalled("a:1"));
        stalled_until = run.now + 1s * action;
      } else if (action == 2) {
        run.drain("a:1", span);
        drained_until = run.now + span;
      } else if (action == 3) {
        run.suspend(span);
        suspended_until = run.now + span;
      } else {
        run.pass(span / 2);
      }
      const bool suspended = run.now < suspended_until;
      RC_ASSERT(run.of("a:1").shadow == suspended);
      RC_ASSERT(run.is_cut("a:1") ==
                (!suspended && run.now < std::max(stalled_until, drained_until)));
    }
  };
  CHECK(rc::check(property));
}

TEST_CASE("without TLS only an admitted unix socket gives orders, and with it only an admin") {
  const auto may = [](const agent::Caller& caller, const SecurityOptions& security = {}) {
    return !agent::refusal_of(caller, security);
  };
  CHECK(may({"fd:12"}));
  CHECK_FALSE(may({"fd:12"}, {.tls = {.certificate = "agent.crt"}}));
  for (const char* peer : {"ipv4:127.0.0.1:5", "ipv6:[::1]:5", "unix:", "unix:fd:12", "fd:", ""}) {
    CHECK_FALSE(may({peer}));
  }
  CHECK(agent::describe({"ipv6:%5B::1%5D:5", {"two\nlines"}}) == R"(two\nlines at [::1]:5)");
}

TEST_CASE("root, the agent's user and the agent's group may give orders") {
  const agent::UnixIdentity agent{.user = 100, .group = 200, .other_groups = {300}};
  CHECK(agent::may_give_orders({0, 1}, agent));
  CHECK(agent::may_give_orders({100, 1}, agent));
  CHECK(agent::may_give_orders({1, 200}, agent));
  CHECK(agent::may_give_orders({1, 1, {7, 200}}, agent));
  CHECK_FALSE(agent::may_give_orders({200, 100, {0, 300}}, agent));
}

TEST_CASE("a port forwarder gains nothing by running as the agent's user") {
  const lab::ReservedPort redis;
  Watch watch{{"--redis", redis.address()}};
  watch.watcher.await(State::blind);
  const lab::TcpForwarder forwarder{parse_agent_address(watch.agent.address()).port};
  const auto ran = run_precog({"suspend", "--for", "1m", "--agent", forwarder.address()});
  CHECK(ran.status == 1);
  CHECK_THAT(ran.errors, Contains("only over its control socket"));
}

TEST_CASE("an agent on a unix socket takes its own user's orders there") {
  const lab::ScratchDirectory folder;
  const lab::ReservedPort redis;
  const std::string listen = "unix:" + (folder.path() / "agent").string();
  const lab::Process agent{
      {lab::sibling_program("precog"), "agent", "--redis", redis.address(), "--listen", listen},
      {}};
  lab::VerdictRecorder watcher{{.agents = {listen}}};
  watcher.await(State::blind);
  CHECK(run_precog({"drain", redis.address(), "--for", "1m", "--agent", listen}).status == 0);
  CHECK_THAT(watcher.await(State::cut, "drain").verdict.evidence, Contains("uid"));
}

TEST_CASE("a store sends nothing to a drained shard until the drain is ended") {
  WatchedRedis shard{{}, patient_deadline};
  const lab::AgentProcess& agent = shard.watch.agent;
  Store store{{.shards = {{shard.redis.address()}},
               .deadline = 10s,
               .gate = {.agents = {agent.address()}}}};
  const auto is_sent = [&] { return store.get("key", {.sheddable = true}).answered(); };
  REQUIRE(store.gate().wait_for_agent(20s));
  REQUIRE(lab::eventually(is_sent));

  const std::string alias = "redis://localhost:" + std::to_string(shard.redis.port());
  CHECK_THAT(run_order(agent, {"drain", alias, "--for", "10m"}),
             Contains(shard.redis.address() + " is drained for 10m"));
  // For longer than a lease, and than the wait for a trial read. A pause of the agent rightly lets
  // calls through, and the count then starts again.
  CHECK(lab::eventually([&] {
    return !lab::eventually(is_sent, max_lease + 500ms) &&
           store.set("key", "value", {.sheddable = true}).status == Result::Status::not_sent;
  }));

  CHECK_THAT(run_order(agent, {"drain", alias, "--end"}), Contains("no longer drained"));
  CHECK(lab::eventually(is_sent));
  CHECK(eventually_logs(agent, "drained " + shard.redis.address() + " for 10m"));
  CHECK(eventually_logs(agent, "uid " + std::to_string(geteuid())));
  CHECK(eventually_logs(agent, "ended the drain"));
}

TEST_CASE("an order at a sidecar or at a relay reaches the relay's subscribers, over mutual TLS") {
  const CertificateAuthority authority;
  const TlsFiles own = authority.issue("agent");
  const TlsFiles ops = authority.issue("ops");
  const lab::RedisServer redis;
  const lab::AgentProcess sidecar{with_tls(
      {"--redis", redis.address(), "--deadline", patient_deadline, "--admin", "ops"}, own)};
  const lab::AgentProcess relay{with_tls({"--upstream", sidecar.address(), "--admin", "ops"}, own)};
  const Subscription subscription{{.agents = {relay.address()}, .tls = ops}};
  const auto now = [&] { return subscription.verdict(redis.address()).value_or(Verdict{}); };
  const auto becomes = [&](const std::string& wanted) {
    return lab::eventually([&] { return headline(now()) == wanted; });
  };
  REQUIRE(becomes("ok"));

  for (const lab::AgentProcess* agent : {&sidecar, &relay}) {
    run_order(*agent, with_tls({"drain", redis.address(), "--for", "1h"}, ops));
    REQUIRE(becomes("cut reads,writes"));
    const auto first = now().ends_in;
    CHECK(lab::eventually([&] { return now().cause == "drain" && now().ends_in < first; }));
    run_order(relay, with_tls({"suspend", "--for", "1h"}, ops));
    CHECK(becomes("would cut reads,writes"));
    run_order(relay, with_tls({"suspend", "--end"}, ops));
    CHECK(becomes("cut reads,writes"));
    run_order(*agent, with_tls({"drain", redis.address(), "--end"}, ops));
    CHECK(becomes("ok"));
  }
}

TEST_CASE("a relay in shadow enforces no drain, even of a shard whose sidecar is gone") {
  const lab::ReservedPort redis;
  lab::AgentProcess sidecar{{"--redis", redis.address()}};
  Watch relay{{"--upstream", sidecar.address(), "--shadow"}};
  relay.watcher.await(State::blind, "unreached");
  sidecar.process().signal(SIGKILL);
  relay.watcher.await([](const Verdict& verdict) { return verdict.cause != "unreached"; });
  run_order(relay.agent, {"drain", redis.address(), "--for", "1m"});
  CHECK(relay.watcher.await(State::cut, "drain").verdict.shadow);
}

TEST_CASE("a suspension lifts a true cut, and each override expires") {
  WatchedRedis shard;
  const lab::AgentProcess& agent = shard.watch.agent;
  const auto becomes = [&](const std::string& wanted) {
    return lab::eventually([&] {
      return headline(*shard.watch.watcher.subscription().verdict(shard.redis.address())) == wanted;
    });
  };
  run_order(agent, {"drain", shard.redis.address(), "--for", "100ms"});
  CHECK(eventually_logs(agent, "the drain of " + shard.redis.address() + " has expired"));
  CHECK(becomes("ok"));

  shard.redis.process().signal(SIGSTOP);
  CHECK(becomes("cut reads,writes"));
  run_order(agent, {"suspend", "--for", "1h"});
  CHECK(becomes("would cut reads,writes"));
  CHECK_THAT(run_order(agent, {"drain", shard.redis.address(), "--for", "1h"}),
             Contains("traffic is unchanged"));
  run_order(agent, {"suspend", "--for", "100ms"});
  CHECK(eventually_logs(agent, "the suspension has expired"));
  CHECK(becomes("cut reads,writes"));
}

TEST_CASE("a wrong order is refused with its reason, and a drain in shadow says so") {
  const lab::ReservedPort redis;
  const lab::ReservedPort no_agent;
  Watch watch{{"--redis", redis.address(), "--shadow"}};
  watch.watcher.await(State::blind);
  const auto& agent = watch.agent;
  CHECK_THAT(run_order(agent, {"drain", no_agent.address(), "--for", "1s"}, 1),
             Contains("no shard"));
  CHECK_THAT(run_order(agent, {"drain", redis.address()}, 1), Contains("--for or --end"));
  CHECK_THAT(run_order(agent, {"drain", redis.address(), "--for", "2h"}, 2), Contains("to 1h"));
  CHECK_THAT(run_order(agent, {"suspend", "--end", "--agent", no_agent.address()}, 1),
             Contains("were not suspended") && Contains("refused"));
  CHECK_THAT(run_order(agent, {"drain", redis.address(), "--for", "1m"}),
             Contains("would be drained"));
  CHECK(watch.watcher.await(State::cut, "drain").verdict.shadow);
}

TEST_CASE("with TLS, an order needs a certificate that names an admin") {
  const CertificateAuthority authority;
  const lab::ReservedPort redis;
  const lab::AgentProcess agent{with_tls({"--redis", redis.address(), "--allow-anonymous",
                                          "--admin", "ops", "spiffe://example/deploy"},
                                         authority.issue("agent"))};
  const TlsFiles anonymous{.ca = authority.certificate()};
  lab::VerdictRecorder watcher{{.agents = {agent.address()}, .tls = anonymous}};
  watcher.await(State::blind);
  const Words drain{"drain", redis.address(), "--for", "1m"};
  const Words suspend{"suspend", "--for", "1m"};

  for (const TlsFiles& files : {authority.issue("app"), anonymous}) {
    CHECK_THAT(run_order(agent, with_tls(drain, files), 1), Contains("--admin"));
    CHECK_THAT(run_order(agent, with_tls(suspend, files), 1), Contains("--admin"));
  }
  const CertificateAuthority other;
  TlsFiles impostor = other.issue("ops");
  impostor.ca = anonymous.ca;
  run_order(agent, with_tls(drain, impostor), 1);
  CHECK(eventually_logs(agent, "refused app at 127.0.0.1:"));
  CHECK(watcher.changes().back().verdict.state == State::blind);

  run_order(agent, with_tls(drain, authority.issue("ops")));
  CHECK_THAT(watcher.await(State::cut, "drain").verdict.evidence, Contains("ops"));
  run_order(agent, with_tls(suspend, authority.issue("job", "URI:spiffe://example/deploy")));
  CHECK(eventually_logs(agent, "job at 127.0.0.1:"));
}

TEST_CASE("a reload changes who is an admin") {
  const CertificateAuthority authority;
  const lab::ScratchDirectory folder;
  const lab::ReservedPort redis;
  const std::string config = folder.write("precog.toml", R"(admin = ["leaver"])");
  lab::AgentProcess agent{
      with_tls({"--redis", redis.address(), "--config", config}, authority.issue("agent"))};
  const TlsFiles leaver = authority.issue("leaver");
  lab::VerdictRecorder{{.agents = {agent.address()}, .tls = leaver}}.await(State::blind);
  run_order(agent, with_tls({"suspend", "--end"}, leaver));

  folder.write("precog.toml", R"(admin = ["joiner"])");
  agent.process().signal(SIGHUP);
  REQUIRE(eventually_logs(agent, "reloaded"));
  run_order(agent, with_tls({"suspend", "--end"}, leaver), 1);
  run_order(agent, with_tls({"suspend", "--end"}, authority.issue("joiner")));
}

}  // namespace precog
