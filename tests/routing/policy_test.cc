// The gate's decisions, in simulated time.
#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "routing/concurrency_limiter.h"
#include "routing/forecast_cut_limiter.h"
#include "routing/shard_policy.h"
#include "tests/support/verdicts.h"

using namespace precog;
using namespace precog::routing;
using namespace precog::test;
using Action = Permit::Action;

namespace {

constexpr Intent plain_read{};
constexpr Intent read_with_fallback{.has_fallback = true};
constexpr Intent plain_write{.scope = Scope::writes};

struct PolicyFixture {
  explicit PolicyFixture(const GateOptions& options = {}) : policy{options, 12345} {}

  Permit ask(const Intent& intent, Duration time, Duration left = 100ms) {
    Hold hold;
    return policy.admit(intent, at(time + left), hold, at(time));
  }
  // Takes the trial that is due, and fails it.
  void confirm_cut(const Intent& intent, Duration time) {
    const Permit trial = ask(intent, time);
    REQUIRE(trial.action == Action::trial);
    policy.record(trial, Attempt::unanswered, at(time));
  }
  double share_sent(const Intent& intent, Duration time) {
    int sent = 0;
    for (int call = 0; call < 2000; ++call) sent += ask(intent, time).action == Action::send;
    return sent / 2000.0;
  }
  void record(Attempt attempt, int times, Duration time, Scope scope = Scope::reads) {
    for (int call = 0; call < times; ++call) policy.record({.scope = scope}, attempt, at(time));
  }
  void keep_cut(Duration until) {
    for (Duration time{}; time <= until; time += 250ms) policy.follow(cut(), at(time));
  }

  ShardPolicy policy;
};

}  // namespace

TEST_CASE_METHOD(PolicyFixture, "a cut turns away only its scopes, until its lease lapses") {
  policy.follow(cut({Scope::growth}), at(0s));
  CHECK(ask({.scope = Scope::growth, .sheddable = true}, 1ms).action == Action::divert);
  CHECK(ask(plain_write, 1ms));
  CHECK(ask(read_with_fallback, 1ms));

  policy.follow(cut({Scope::writes}), at(1s));
  confirm_cut({.scope = Scope::growth}, 1s + max_lease - 2ms);
  CHECK_FALSE(ask({.scope = Scope::growth}, 1s + max_lease - 1ms));
  CHECK(ask({.scope = Scope::growth}, 1s + max_lease));
}

TEST_CASE_METHOD(PolicyFixture, "all the cuts of one verdict apply") {
  Verdict verdict = cut({Scope::reads, Scope::writes}, 0.3);
  verdict.other_cuts = {{.scopes = {Scope::growth}, .fraction = 1},
                        {.scopes = {Scope::reads}, .fraction = 1, .forecast = true}};
  const bool obey_forecasts = GENERATE(true, false);
  policy.follow(verdict, at(0s), obey_forecasts);
  CHECK(share_sent({.scope = Scope::growth}, 1ms) == 0);
  CHECK(share_sent(plain_write, 1ms) == Approx(0.7).margin(0.04));
  CHECK(share_sent(read_with_fallback, 1ms) == Approx(obey_forecasts ? 0 : 0.7).margin(0.04));
  CHECK(share_sent({.scope = Scope::growth}, max_lease) == 1);

  ForecastCutLimiter cap{0.5, 2};
  CHECK(cap.honours("a", verdict, at(0s)));
  CHECK_FALSE(cap.honours("b", verdict, at(0s)));
}

TEST_CASE_METHOD(PolicyFixture, "shadow verdicts and an ignored agent change nothing") {
  Verdict shadow = cut();
  shadow.shadow = true;
  policy.follow(shadow, at(0s));
  CHECK(policy.admits_all());

  policy.follow(cut(), at(0s));
  policy.ignore_agent(true);
  CHECK(ask(read_with_fallback, 1ms));
  CHECK(policy.wholly_cut().empty());
  policy.ignore_agent(false);
  CHECK_FALSE(ask(read_with_fallback, 2ms));
}

TEST_CASE_METHOD(PolicyFixture, "no trial tests a drain or a coming shutdown, or overrules one") {
  Verdict drain = cut();
  if (GENERATE(true, false)) {
    drain.cause = "drain";
  } else {
    drain.fault_in = 9s;
  }
  keep_cut(2s);
  const Permit trial = ask(read_with_fallback, 2s);
  REQUIRE(trial.action == Action::trial);
  const bool answered_first = GENERATE(true, false);
  if (answered_first) policy.record(trial, Attempt::answered, at(2s));
  policy.follow(drain, at(2s));
  if (!answered_first) policy.record(trial, Attempt::answered, at(2s));
  for (Duration time = 2s; time < 10s; time += 250ms) {
    policy.follow(drain, at(time));
    REQUIRE(ask(read_with_fallback, time).action == Action::divert);
    REQUIRE_FALSE(ask(plain_write, time));
  }
}

TEST_CASE_METHOD(PolicyFixture, "a call with no fallback is held while the cut may lift") {
  policy.follow(cut(), at(0s));
  CHECK(ask(read_with_fallback, 1ms).action == Action::divert);
  policy.follow(cut(), at(1s));
  confirm_cut(plain_write, 1998ms);
  Hold hold;
  CHECK(policy.admit(plain_write, at(2099ms), hold, at(1999ms)).action == Action::hold);
  CHECK(ask(plain_write, 2s).action == Action::divert);
  CHECK(policy.admit(plain_write, at(2099ms), hold, at(2093ms)).action == Action::hold);
  CHECK(policy.admit(plain_write, at(2099ms), hold, at(2094ms)).action == Action::divert);

  Verdict ending = cut();
  ending.ends_in = 200ms;
  policy.follow(ending, at(2600ms));
  CHECK(ask(plain_write, 2690ms).action == Action::divert);
  CHECK(ask(plain_write, 2710ms).action == Action::hold);
}

TEST_CASE_METHOD(PolicyFixture, "a patient call waits out a cut only while that is about to end") {
  constexpr Intent patient{.has_fallback = true, .patient = true};
  const auto action = [&](Duration time, Duration left) { return ask(patient, time, left).action; };
  Verdict ending = cut();
  ending.deadline = 100ms;
  policy.follow(ending, at(0s));
  CHECK(action(1ms, 60ms) == Action::divert);

  ending.ends_in = 300ms;
  policy.follow(ending, at(10ms));
  CHECK(action(200ms, 1h) == Action::divert);
  CHECK(action(240ms, 60ms) == Action::divert);
  CHECK(action(260ms, 60ms) == Action::hold);
  CHECK(ask(read_with_fallback, 260ms).action == Action::divert);
  Hold hold;
  CHECK(policy.admit(patient, at(1h), hold, at(260ms)).action == Action::hold);
  CHECK(hold.ask_again_at() == at(330ms));
  CHECK(policy.admit(patient, at(1h), hold, at(329ms)).action == Action::hold);
  CHECK(policy.admit(patient, at(1h), hold, at(330ms)).action == Action::divert);
}

TEST_CASE_METHOD(PolicyFixture, "a forecast turns away only calls that can do without") {
  policy.follow(forecast(), at(0s));
  CHECK(share_sent(plain_read, 1ms) == 1);
  CHECK(share_sent(read_with_fallback, 1ms) == 0);
  CHECK(share_sent({.sheddable = true}, 1ms) == 0);
  CHECK(policy.wholly_cut().empty());
}

TEST_CASE_METHOD(PolicyFixture,
                 "overload sheds its share at once, trips nothing and needs no ramp") {
  policy.follow(cut({Scope::reads}, 0.3), at(0s));
  CHECK(share_sent(plain_read, 1ms) == Approx(0.7).margin(0.04));
  for (int call = 0; call < 100; ++call) CHECK(ask(plain_read, 1ms).action != Action::hold);
  record(Attempt::unanswered, 100, 1s);
  policy.follow(ok(), at(1500ms));
  CHECK(policy.admits_all());
}

TEST_CASE_METHOD(PolicyFixture,
                 "traffic returns at once after a short cut and gently after a long") {
  SECTION("short") {
    keep_cut(750ms);
    policy.follow(ok(), at(999ms));
    CHECK(policy.admits_all());
  }
  SECTION("middling") {
    keep_cut(1250ms);
    policy.follow(ok(), at(1400ms));
    CHECK(share_sent(read_with_fallback, 1405ms) < 0.15);
    CHECK(share_sent(read_with_fallback, 1500ms) == 1);
  }
  SECTION("long") {
    keep_cut(9s);
    policy.follow(ok(), at(9s));
    CHECK(share_sent(plain_read, 9s) == 1);
    CHECK(share_sent(read_with_fallback, 9010ms) < 0.1);
    CHECK(share_sent(read_with_fallback, 9150ms) == Approx(0.45).margin(0.2));
    CHECK(share_sent(read_with_fallback, 9500ms) == 1);
    CHECK(policy.admits_all());
  }
}

TEST_CASE_METHOD(PolicyFixture, "an answered trial overrules its own scope, until a call fails") {
  keep_cut(2s);
  confirm_cut(plain_write, 2s);
  const Permit trial = ask(plain_read, 2s);
  REQUIRE(trial.action == Action::trial);
  CHECK(ask(plain_read, 2s).action == Action::hold);  // Since the trial may succeed.
  policy.record(trial, Attempt::answered, at(2001ms));
  policy.follow(cut(), at(2100ms));
  CHECK(share_sent(read_with_fallback, 2100ms) == 1);
  // A loading server answers INFO, so a read says nothing of writes.
  CHECK_FALSE(ask(plain_write, 2100ms));
  CHECK(names(policy.wholly_cut()) == names({Scope::writes, Scope::growth}));

  record(Attempt::unanswered, 1, 2200ms);
  confirm_cut(plain_read, 2200ms);
  CHECK(ask(plain_read, 2200ms).action == Action::divert);
}

TEST_CASE_METHOD(PolicyFixture,
                 "OOM confirms a cut of growth, and a withdrawn trial is passed on") {
  constexpr Intent push{.scope = Scope::growth};
  policy.follow(cut({Scope::growth}), at(0s));
  policy.record(ask(push, 1500ms), Attempt::withdrawn, at(1500ms));
  const Permit trial = ask(push, 1500ms);
  REQUIRE(trial.action == Action::trial);
  policy.record(trial, attempt_of_error("OOM command not allowed"), at(1500ms));
  CHECK_FALSE(ask(push, 1501ms));
}

TEST_CASE_METHOD(PolicyFixture, "a held call is woken to make the trial") {
  policy.follow(cut(), at(0s));
  Hold hold;
  REQUIRE(policy.admit(plain_write, at(1min), hold, at(0s)).action == Action::hold);
  CHECK(hold.ask_again_at() < at(1500ms));
  CHECK(policy.admit(plain_write, at(1min), hold, to_instant(hold.ask_again_at())).action ==
        Action::trial);
}

TEST_CASE_METHOD(PolicyFixture, "only the caller's own topology can overrule a deposal") {
  Verdict deposed = cut({Scope::writes});
  if (GENERATE(true, false)) {
    deposed.cause = "deposed";
  } else {
    deposed.other_cuts = {{{Scope::writes}, 1, "deposed"}};
  }
  const auto first_write = [&](Duration from) -> std::optional<Duration> {
    for (Duration time = from; time < from + 10s; time += 50ms) {
      policy.follow(deposed, at(time));
      const Permit permit = ask(plain_write, time);
      policy.record(permit, Attempt::answered, at(time));
      if (permit) return time - from;
    }
    return std::nullopt;
  };
  // An earlier cut that was overruled lends it nothing.
  policy.follow(cut({Scope::writes}), at(0s));
  policy.record(ask(plain_write, 1500ms), Attempt::answered, at(1500ms));
  REQUIRE(ask(plain_write, 1500ms));
  SECTION("which does not name the server") { CHECK_FALSE(first_write(1500ms)); }
  SECTION("which has not answered since the cut began") {
    policy.confirm_primary(true);
    CHECK_FALSE(first_write(1500ms));
    CHECK(policy.loses_writes(at(11s)));
    CHECK_FALSE(policy.loses_writes(at(1min)));
  }
  SECTION("which still names it, having had time to hear of a failover") {
    policy.follow(deposed, at(1500ms));
    policy.confirm_primary(true);
    CHECK(first_write(1500ms) == 1400ms);
    CHECK(ask(plain_write, 3s).action == Action::send);
    CHECK_FALSE(policy.loses_writes(at(3s)));
    policy.confirm_primary(false);
    CHECK_FALSE(first_write(3s));
  }
}

TEST_CASE("any caller overrules any wrong cut within two seconds, even one that keeps changing") {
  CHECK(rc::check([](std::uint32_t seed) {
    const Intent intent{.scope = *rc::gen::elementOf(all_scopes),
                        .has_fallback = *rc::gen::arbitrary<bool>(),
                        .sheddable = *rc::gen::arbitrary<bool>()};
    const Duration gap = *rc::gen::element<Duration>(10ms, 300ms, 7s);
    const Duration latency = *rc::gen::element<Duration>(0ms, 75ms, 200ms);
    const double fraction = *rc::gen::element(0.3, 0.95, 1.0);
    const std::array verdicts{cut({intent.scope}, fraction),
                              cut({Scope::reads, Scope::writes, Scope::connects}, fraction), ok()};
    const std::size_t changes = *rc::gen::element(1, 2, 3);
    ShardPolicy policy{{}, seed};
    Duration next_call{};
    for (Duration time{}; time < 15s; time += 10ms) {
      policy.follow(verdicts.at(time / 400ms % changes), at(time));
      if (time < next_call) continue;
      Hold hold;
      const Permit permit = policy.admit(intent, at(time + 250ms), hold, at(time));
      RC_ASSERT(time < 2s || static_cast<bool>(permit));
      if (permit) time += latency;
      policy.record(permit, Attempt::answered, at(time));
      next_call = time + gap;
    }
  }));
}

TEST_CASE_METHOD(PolicyFixture, "a cut that flaps faster than calls are answered stays overruled") {
  const std::array verdicts{cut(), cut({Scope::reads}, 0.95), cut(), ok()};
  const auto follow = [&](Duration time) { policy.follow(verdicts.at(time / 20ms % 4), at(time)); };
  Duration time{};
  for (; time < 1600ms; time += 20ms) follow(time);
  // One answer could be the end of a real stall, so the next cut is tested again.
  for (int trials = 0; trials < 2; ++trials) {
    follow(time);
    const Permit trial = ask(read_with_fallback, time);
    REQUIRE(trial.action == Action::trial);
    for (const Duration answered = time + 80ms; time < answered; time += 20ms) follow(time);
    policy.record(trial, Attempt::answered, at(time));
  }
  for (; time < 3s; time += 20ms) {
    follow(time);
    REQUIRE(share_sent(read_with_fallback, time) == 1);
  }

  // A stall that comes after a real pause is obeyed.
  policy.follow(ok(), at(3s));
  policy.follow(cut(), at(3500ms));
  CHECK(policy.holds(Scope::reads));
}

TEST_CASE_METHOD(PolicyFixture, "shedding goes on only while the calls that are sent bear it out") {
  Duration time{};
  // Returns the share that is shed at the end of two seconds of such calls.
  const auto shed_after = [&](auto attempt_at, Duration latency) {
    for (const Duration end = time + 2s; time < end; time += 1ms) {
      policy.follow(cut({Scope::reads}, 0.5), at(time));
      policy.record(ask(plain_read, time - latency), attempt_at(time / 1ms), at(time));
    }
    return 1 - share_sent(plain_read, time);
  };
  const auto all_fail = [](auto) { return Attempt::unanswered; };
  const auto few_fail = [](auto ms) {
    return ms % 100 == 0 ? Attempt::unanswered : Attempt::answered;
  };
  CHECK(shed_after(all_fail, 100ms) == Approx(0.5).margin(0.05));
  CHECK(shed_after(few_fail, 30ms) == 0);
  CHECK(shed_after(few_fail, 95ms) == Approx(0.5).margin(0.05));
  CHECK(shed_after(few_fail, 70ms) == 0);
}

TEST_CASE_METHOD(PolicyFixture, "a verdict on a replica ages, and fitness lapses") {
  policy.follow({.state = State::ok, .replica = Replica{true, 500ms}}, at(0s));
  CHECK(policy.replica(at(700ms)) == Replica{true, 1200ms});
  CHECK_FALSE(policy.replica(at(max_lease)));
  policy.follow({.state = State::warn, .replica = Replica{}}, at(0s));
  CHECK(policy.replica(at(1h)) == Replica{});
}

TEST_CASE_METHOD(PolicyFixture, "the breaker trips on a rate of failures, and no ok overrules it") {
  record(Attempt::unanswered, 4, 0s);
  record(Attempt::unanswered, 1, 2s);  // In a new window.
  record(Attempt::answered, 10, 2s);
  record(Attempt::withdrawn, 100, 2s);
  record(Attempt::not_run, 8, 2s);
  CHECK(policy.admits_all());
  record(Attempt::not_run, 1, 2s);
  policy.follow(ok(), at(2s));
  CHECK(ask(plain_read, 2049ms).reason == Reason::breaker);
  CHECK(ask(plain_write, 2049ms));

  const Permit trial = ask(plain_read, 2100ms);
  REQUIRE(trial.action == Action::trial);
  CHECK_FALSE(ask(plain_read, 2100ms));
  policy.record(trial, Attempt::unanswered, at(2200ms));
  record(Attempt::answered, 1, 2200ms);  // Sent before the trip.
  CHECK_FALSE(ask(plain_read, 2299ms));
  policy.record(ask(plain_read, 2400ms), Attempt::answered, at(2400ms));
  CHECK(policy.admits_all());
}

TEST_CASE_METHOD(PolicyFixture, "retries keep to what is safe, to the deadline and to the budget") {
  const auto retry = [&](Intent intent, Attempt last, int failures = 1, Duration left = 1s) {
    return policy.retry_after(intent, last, failures, at(left), at(0s));
  };
  CHECK_FALSE(retry(plain_write, Attempt::unanswered));
  CHECK_FALSE(retry(plain_read, Attempt::answered));
  CHECK_FALSE(retry(plain_read, Attempt::not_run, 3));
  CHECK_FALSE(retry(plain_read, Attempt::not_run, 1, 0s));
  CHECK(retry(plain_write, Attempt::not_run).value() <= 10ms);
  CHECK(retry({.scope = Scope::writes, .repeatable = true}, Attempt::unanswered));

  for (int left = 8; left > 0; --left)
    CHECK(retry(plain_read, Attempt::unanswered, 2).value() <= 20ms);
  CHECK_FALSE(retry(plain_read, Attempt::unanswered));
  record(Attempt::answered, 11, 0s);
  CHECK(retry(plain_read, Attempt::unanswered));
}

TEST_CASE("whatever happens, the fast path is truthful and the gate recovers without an agent") {
  CHECK(rc::check([](const std::vector<std::uint16_t>& steps) {
    const std::array verdicts{ok(), cut(), forecast(), cut({Scope::reads}, 0.5),
                              cut({Scope::growth})};
    PolicyFixture simulation;
    Duration time{};
    for (const std::uint16_t step : steps) {
      time += 1ms * (step % 311);
      if (step % 3 == 0) simulation.policy.follow(verdicts.at(step % 5), at(time));
      const bool admits_all = simulation.policy.admits_all();
      const Intent intent{.scope = all_scopes.at(step % 4), .has_fallback = step % 7 < 3};
      const Permit permit = simulation.ask(intent, time);
      RC_ASSERT(!admits_all || permit.action == Action::send);
      RC_ASSERT(!intent.has_fallback || permit.action != Action::hold);
      simulation.policy.record(permit, step % 11 < 3 ? Attempt::answered : Attempt::unanswered,
                               at(time));
    }
    time += max_lease + 1s;
    for (const Intent& intent : {plain_read, plain_write}) {
      simulation.policy.record(simulation.ask(intent, time), Attempt::answered, at(time));
    }
    RC_ASSERT(simulation.policy.admits_all());
  }));
}

TEST_CASE("only a share of the shards is cut on forecasts at once") {
  ForecastCutLimiter cap{0.34, 6};
  CHECK(cap.honours("a", forecast(), at(0s)));
  CHECK(cap.honours("b", forecast(), at(0s)));
  CHECK_FALSE(cap.honours("c", forecast(), at(0s)));
  CHECK(cap.honours("d", cut(), at(0s)));
  CHECK(cap.honours("a", forecast(), at(1s)));
  CHECK(cap.honours("a", ok(), at(1s)));
  CHECK(cap.honours("c", forecast(), at(1s)));
  CHECK_FALSE(cap.honours("e", forecast(), at(max_lease - 1ms)));
  CHECK(cap.honours("e", forecast(), at(max_lease)));
  CHECK(ForecastCutLimiter{0.34, 1}.honours("a", forecast(), at(0s)));
}

TEST_CASE("the pool is patient with a burst, but not with a queue that stands") {
  ConcurrencyLimiter limiter{10};
  const auto from = [](Duration began) { return TimeBudget{at(began), at(began + 90ms)}; };
  limiter.note_wait(from(0ms), at(40ms));
  CHECK(limiter.queue_deadline(from(100ms), false, at(130ms)) > at(185ms));
  CHECK(limiter.queue_deadline(from(100ms), false, at(131ms)) <= at(130ms));

  for (int call = 0; call < 100; ++call) limiter.note_latency(from(0ms), 10, 20ms, at(0ms));
  CHECK(limiter.worth_sending(from(100ms), false, 5, at(145ms)));
  CHECK_FALSE(limiter.worth_sending(from(100ms), false, 5, at(155ms)));
  limiter.note_wait(from(150ms), at(155ms));
  CHECK(limiter.worth_sending(from(100ms), false, 5, at(155ms)));
}

TEST_CASE(
    "a call with a way out does not join a standing queue, which stands while any are refused") {
  ConcurrencyLimiter limiter{10};
  const auto from = [](Duration began) { return TimeBudget{at(began), at(began + 100ms)}; };
  limiter.note_wait(from(0ms), at(40ms));
  CHECK(limiter.queue_deadline(from(70ms), true, at(70ms)) > at(160ms));
  limiter.note_refusal(from(200ms), at(205ms));
  limiter.note_wait(from(300ms), at(300ms));
  CHECK(limiter.queue_deadline(from(300ms), true, at(300ms)) == at(305ms));
  limiter.note_wait(from(510ms), at(510ms));
  CHECK(limiter.queue_deadline(from(510ms), true, at(510ms)) > at(600ms));
}

TEST_CASE("calls in flight are limited by queueing at the server, not by its distance") {
  const TimeBudget budget{at(0s), at(100ms)};
  const auto settled_limit = [&](Duration round_trip, Duration service) {
    ConcurrencyLimiter limiter{200};
    limiter.note_latency(budget, 1, round_trip + service, at(0ms));
    for (Duration time = 1s; time < 1001s; time += 1s) {
      limiter.note_latency({at(time), at(time + 100ms)}, limiter.limit(),
                           round_trip + limiter.limit() * service, at(time + 99ms));
    }
    return limiter.limit();
  };
  CHECK(settled_limit(0ms, 2ms) == Approx(20).margin(2));
  CHECK(settled_limit(60ms, 10us) == 200);
}

TEST_CASE("writes that the server holds back do not limit the reads that pass them") {
  ConcurrencyLimiter limiter{32};
  limiter.note_latency({at(98ms), at(198ms)}, 10, 1ms, at(99ms));
  limiter.note_latency({at(0ms), at(100ms)}, 1, 100ms, at(100ms));
  limiter.note_latency({at(1ms), at(101ms)}, 2, 100ms, at(101ms));
  CHECK(limiter.limit() == 32);
  limiter.note_latency({at(100ms), at(200ms)}, 10, 80ms, at(180ms));
  CHECK(limiter.limit() < 10);
}

TEST_CASE_METHOD(PolicyFixture, "overload sheds its share beside a cut that has long stood") {
  const Scope standing = GENERATE(Scope::growth, Scope::connects);
  for (Duration time{}; time < 10s; time += 250ms) policy.follow(cut({standing}), at(time));
  Verdict both = cut({standing});
  both.other_cuts = {{.scopes = {Scope::reads}, .fraction = 0.5}};
  policy.follow(both, at(10s));
  CHECK(share_sent(plain_read, 10s) == Approx(0.5).margin(0.05));
}
