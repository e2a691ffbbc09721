// The decisions about one call, stepped by hand in simulated time.
#include "routing/call_state_machine.h"

#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <set>

#include "routing/probe.h"
#include "routing/replication_info.h"
#include "tests/support/policy_node.h"
#include "tests/support/verdicts.h"

namespace precog::routing {
namespace {

using test::at;
using StepKind = Step::Kind;

constexpr Outcome refused_connection{.reason = Reason::connection, .attempt = Attempt::not_run};
constexpr Outcome timed_out{
    .reason = Reason::timeout, .attempt = Attempt::unanswered, .may_have_run = true};

Outcome cluster_error(std::string_view error) { return outcome_of_error(error, false, true); }

struct CallFixture {
  Step start() { return machine.emplace(call, route, 1, at(0s)).start(at(0s)); }
  Step tell(const Outcome& outcome, Duration time = 1ms) {
    return machine->on_outcome(outcome, at(time));
  }
  Result result(Reply reply = {}) const {
    Result filled{.reply = std::move(reply)};
    machine->fill_in(filled);
    return filled;
  }

  test::PolicyNode primary, replica, other;
  Route route{.primary = &primary, .replicas = {&replica}};
  Route elsewhere{.primary = &other, .in_cluster = true};
  CallParameters call{.budget = {at(0s), at(1s)}};
  std::optional<CallStateMachine> machine;
};

// A call that meets cuts, failovers and outcomes at random.
class RandomCall {
 public:
  explicit RandomCall(std::uint32_t seed) : random_{seed} {}

  Result::Status run() {
    for (Step step = machine_.start(now_); step.kind != StepKind::done; step = carry_out(step)) {
      ShardPolicy& changed = nodes_[below(3)].policy;
      changed.follow(below(2) == 0 ? test::cut() : test::ok(), now_);
      changed.set_deposed(below(4) == 0);
    }
    machine_.fill_in(result_);
    if (writes() && result_.status == Result::Status::not_sent) RC_ASSERT(possible_runs_ == 0);
    if (result_.source == Result::Source::replica) RC_ASSERT(result_.stale && call_.allow_stale);
    return result_.status;
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  bool writes() const { return call_.intent.scope != Scope::reads; }

  Step carry_out(const Step& step) {
    if (step.kind == StepKind::send) return send(step);
    if (step.kind == StepKind::probe) {
      const Attempt attempt =
          std::array{Attempt::answered, Attempt::unanswered, Attempt::withdrawn}[below(3)];
      static_cast<test::PolicyNode*>(step.node)->policy.record(step.permit, attempt, now_);
      return machine_.on_probe(attempt, now_);
    }
    if (step.kind == StepKind::look_up) return machine_.on_route(routes_[below(3)], now_);
    if (step.kind == StepKind::fall_back) {
      RC_ASSERT(!writes() && call_.has_external_fallback);
      return machine_.on_outcome({}, now_);
    }
    RC_ASSERT(step.until <= call_.budget.ends);
    return machine_.on_wake(now_ = std::min(step.until, now_ + 40ms));
  }

  Step send(const Step& step) {
    RC_ASSERT(step.budget.ends <= call_.budget.ends);
    RC_ASSERT(!writes() || (step.to_primary && (possible_runs_ == 0 || call_.intent.repeatable)));
    Outcome outcome = std::array{served,
                                 timed_out,
                                 refused_connection,
                                 cluster_error("MOVED"),
                                 cluster_error("TRYAGAIN"),
                                 cluster_error("READONLY"),
                                 outcome_of_error("READONLY mode", true, true)}[below(7)];
    if (outcome.reply == ReplyClass::redirect) outcome.target = &routes_[below(2)];
    if (outcome.may_have_run) ++possible_runs_;
    result_.reply.type =
        outcome.reply == ReplyClass::served ? Reply::Type::string : Reply::Type::error;
    return machine_.on_outcome(outcome, now_ += 1ms);
  }

  std::mt19937 random_;
  std::array<test::PolicyNode, 3> nodes_;
  const std::array<Route, 3> routes_{
      Route{.primary = &nodes_[0], .replicas = {&nodes_[1]}, .peers = {&nodes_[2]}},
      Route{.primary = &nodes_[1], .replicas = {&nodes_[2]}}, Route{}};
  Instant now_ = at(0s);
  const CallParameters call_{.intent = {.scope = all_scopes[below(3)],
                                        .sheddable = below(4) == 0,
                                        .repeatable = below(2) == 0},
                             .budget = {now_, now_ + (below(2) == 0 ? 250ms : 2500ms)},
                             .allow_stale = below(2) == 0,
                             .has_external_fallback = below(2) == 0};
  CallStateMachine machine_{call_, routes_[below(3)], static_cast<std::uint32_t>(random_()), now_};
  Result result_;
  int possible_runs_ = 0;
};

}  // namespace

TEST_CASE_METHOD(CallFixture,
                 "a read tries the primary, a replica, the fallback, and the primary again") {
  call.allow_stale = call.has_external_fallback = true;
  Step step = start();
  CHECK(step.node == &primary);
  CHECK(step.budget.ends == at(600ms));
  step = tell(timed_out, 600ms);
  CHECK(step.node == &replica);
  CHECK(step.check_replica);
  CHECK(step.budget.ends == at(840ms));

  SECTION("and a replica's answer is stale") {
    CHECK(tell(served, 601ms).kind == StepKind::done);
    CHECK(result().source == Result::Source::replica);
    CHECK(result().reason == Reason::timeout);
    CHECK(result().stale);
  }
  SECTION("with all the time that is left") {
    CHECK(tell(refused_connection, 601ms).kind == StepKind::fall_back);
    step = tell({}, 602ms);
    CHECK(step.node == &primary);
    CHECK(step.budget.ends == at(1s));
    CHECK(tell(served, 603ms).kind == StepKind::done);
    CHECK(result().reason == Reason::none);
    CHECK_FALSE(result().stale);
  }
}

TEST_CASE_METHOD(CallFixture, "a read that was shed does not return to its primary") {
  call.has_external_fallback = true;
  start();
  CHECK(tell({.reason = Reason::queue}).kind == StepKind::fall_back);
  CHECK(tell({}).kind == StepKind::done);
  CHECK(result().status == Result::Status::not_sent);
}

TEST_CASE_METHOD(CallFixture, "a held write moves to the primary that replaces its own") {
  call.intent.scope = Scope::writes;
  primary.policy.follow(test::cut(), at(0s));
  const Step held = start();
  REQUIRE(held.kind == StepKind::hold);
  CHECK(held.until == at(950ms));
  CHECK(machine->on_wake(at(10ms)).kind == StepKind::hold);

  primary.policy.set_deposed(true);
  REQUIRE(machine->on_wake(at(20ms)).kind == StepKind::look_up);
  CHECK(machine->on_route(elsewhere, at(20ms)).node == &other);
}

TEST_CASE_METHOD(CallFixture, "only so many calls are held, and one that leaves frees its place") {
  test::PolicyNode node{GateOptions{.max_held = 1}};
  node.policy.follow(test::cut(), at(0s));
  const auto ask = [&](Hold& hold, Duration time) {
    return node.admit({.scope = Scope::writes}, at(time + 100ms), hold, at(time)).action;
  };
  Hold first, second;
  CHECK(ask(first, 0ms) == Permit::Action::hold);
  CHECK(ask(second, 1ms) == Permit::Action::divert);
  CHECK(ask(first, 94ms) == Permit::Action::hold);
  CHECK(ask(first, 95ms) == Permit::Action::divert);
  CHECK(ask(second, 96ms) == Permit::Action::hold);
}

TEST_CASE_METHOD(CallFixture, "a call that is dropped while it is held frees its place") {
  call.intent.scope = Scope::writes;
  primary.policy.follow(test::cut(), at(0s));
  for (int calls = 0; calls < 2 * GateOptions{}.max_held; ++calls)
    REQUIRE(start().kind == StepKind::hold);
}

TEST_CASE_METHOD(CallFixture, "a probe tests a cut, and the write is sent only if that is needed") {
  call.intent.scope = Scope::writes;
  primary.policy.follow(test::cut(), at(-1500ms));
  const Step probe = start();
  REQUIRE(probe.kind == StepKind::probe);
  const auto after = [&](Attempt attempt) {
    primary.policy.record(probe.permit, attempt, at(1ms));
    return machine->on_probe(attempt, at(1ms));
  };
  SECTION("refused") { CHECK(after(Attempt::not_run).kind == StepKind::hold); }
  SECTION("accepted") { CHECK(after(Attempt::answered).permit.action == Permit::Action::send); }
  SECTION("forbidden") {
    const Step step = after(Attempt::withdrawn);
    CHECK(step.kind == StepKind::send);
    CHECK(step.tests_cut());
  }
}

TEST_CASE_METHOD(CallFixture, "after a slow probe a read is sent as delayed, and a write is not") {
  call.intent.scope = GENERATE(Scope::reads, Scope::writes);
  call.budget = {at(1500ms), at(1750ms)};
  primary.policy.follow(test::cut(), at(0s));
  const Step probe = machine.emplace(call, route, 1, at(1500ms)).start(at(1500ms));
  REQUIRE(probe.kind == StepKind::probe);
  primary.policy.record(probe.permit, Attempt::answered, at(1650ms));
  const Step step = machine->on_probe(Attempt::answered, at(1650ms));
  if (call.intent.scope == Scope::reads) {
    CHECK(step.kind == StepKind::send);
    CHECK(step.delayed_by_cut);
  } else {
    CHECK(step.kind == StepKind::look_up);
    CHECK(result().status == Result::Status::not_sent);
  }
}

TEST_CASE("a probe's reply counts only for what it proves") {
  const auto of = [](Scope scope, const char* error) {
    return attempt_of_probe(scope, {.type = Reply::Type::error, .text = error});
  };
  CHECK(attempt_of_probe(Scope::growth, {.type = Reply::Type::integer}) == Attempt::answered);
  CHECK(of(Scope::growth, "WRONGTYPE Operation") == Attempt::answered);
  CHECK(of(Scope::growth, "OOM command not allowed") == Attempt::refused);
  CHECK(of(Scope::reads, "LOADING Redis is loading") == Attempt::not_run);
  for (const char* error : {"OOM command", "NOPERM this user", "ERR unknown", "MOVED 1 b:1"})
    CHECK(of(Scope::writes, error) == Attempt::withdrawn);
}

TEST_CASE_METHOD(CallFixture, "a bound on staleness must hold when the replica is read") {
  call.allow_stale = true;
  call.max_staleness = 1s;
  replica.policy.follow({.state = State::ok, .replica = Replica{true, 500ms}}, at(0s));
  start();
  SECTION("soon") {
    REQUIRE(tell(refused_connection, 100ms).node == &replica);
    tell(served, 101ms);
    CHECK(result().staleness == 600ms);
  }
  SECTION("after a long wait for the primary") { CHECK(tell(timed_out, 600ms).node == &primary); }
}

TEST_CASE_METHOD(CallFixture, "an unanswered write is sent again only if it is repeatable") {
  call.intent = {.scope = Scope::writes, .repeatable = GENERATE(false, true)};
  start();
  CHECK(tell(timed_out).kind == (call.intent.repeatable ? StepKind::sleep : StepKind::done));
  CHECK(result().status == Result::Status::unknown);
}

TEST_CASE_METHOD(
    CallFixture,
    "two redirects are followed at once, later ones after a pause, and twelve at most") {
  call.intent.scope = Scope::writes;
  call.budget.ends = at(1h);
  Outcome ask = cluster_error("ASK 1 b:1");
  ask.target = &elsewhere;
  Step step = start();
  int sends = 0;
  int sleeps = 0;
  for (; step.kind == StepKind::send; ++sends) {
    CHECK(step.asking == (sends > 0));
    step = tell(ask);
    if (step.kind != StepKind::sleep) continue;
    CHECK(sends >= 2);
    ++sleeps;
    step = machine->on_wake(step.until);
  }
  CHECK(sends == 13);
  CHECK(sleeps == 10);
  CHECK(result({.type = Reply::Type::error}).reason == Reason::unavailable);
}

TEST_CASE_METHOD(CallFixture, "a machine can be made after the first attempt has failed") {
  call.allow_stale = true;
  CHECK(CallStateMachine(call, route, 1, at(0s)).on_outcome(timed_out, at(5ms)).node == &replica);
}

TEST_CASE("only Redis's own refusal proves that a script did not run") {
  const auto of_script = [](std::string_view error) { return outcome_of_error(error, true, true); };
  CHECK(of_script("TRYAGAIN Multiple keys request during rehashing of slot").reply ==
        ReplyClass::try_again);
  CHECK(of_script("TRYAGAIN later").reply == ReplyClass::served);
  CHECK_FALSE(of_script("READONLY You can't write against a read only replica.").may_have_run);
  CHECK(of_script("READONLY mode").may_have_run);
  CHECK(of_script("OOM command not allowed when used memory > 'maxmemory'.").may_have_run);
  CHECK_FALSE(cluster_error("READONLY mode").may_have_run);
  CHECK(outcome_of_error("MOVED 1 b:1", false, false).reply == ReplyClass::served);

  CHECK(attempt_of_error("CLUSTERDOWN") == Attempt::refused);
  CHECK(attempt_of_error("LOADING Redis is loading") == Attempt::not_run);
  CHECK(attempt_of_error("OOM") == Attempt::refused);
  CHECK(attempt_of_error("WRONGTYPE") == Attempt::answered);
}

TEST_CASE(
    "with no agent, a replica is fit for as long after its last contact as the agent allows") {
  const std::string down =
      "role:slave\r\nmaster_link_status:down\r\nmaster_link_down_since_seconds:";
  CHECK(is_fit_by_info(down + "45\r\n"));
  CHECK_FALSE(is_fit_by_info(down + "46\r\n"));
  CHECK_FALSE(is_fit_by_info(down + "-1\r\n"));
  const std::string up = "role:slave\r\nmaster_link_status:up\r\nmaster_last_io_seconds_ago:";
  CHECK(is_fit_by_info(up + "45\r\n"));
  CHECK_FALSE(is_fit_by_info(up + "46\r\n"));
  CHECK(is_fit_by_info("role:master\r\n"));
  CHECK_FALSE(is_fit_by_info("NOPERM"));
}

TEST_CASE("whatever happens to a call, it ends by its deadline with an honest result") {
  std::set<Result::Status> statuses;
  const auto property = [&](std::uint32_t seed) {
    for (std::uint32_t call = 0; call < 100; ++call) statuses.insert(RandomCall{seed + call}.run());
  };
  CHECK(rc::check(property));
  CHECK(statuses.size() == 4);
}

}  // namespace precog::routing
