#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <set>

#include "agent/alerts/grouper.h"
#include "agent/alerts/messages.h"
#include "agent/alerts/options.h"
#include "agent/alerts/role_alerts.h"
#include "agent/alerts/url.h"
#include "models/assessment.h"

namespace precog::agent {
namespace {

using Catch::Contains;

const Verdict ok{.state = State::ok};
const Verdict stall = models::cut(models::all_calls, "stall", "no answer for 12 ms");
const Verdict filling = models::warning("memory", "9 MB of 10 MB");
const Verdict locked_out = models::blind("auth", "wrong password");

// A grouper and one destination, in simulated time.
struct AlertsFixture {
  explicit AlertsFixture(const Outbox::Schedule& schedule = webhook_schedule) : outbox{schedule} {}

  void publish(Verdict verdict, const std::string& shard = "a:1") {
    verdict.shard = shard;
    verdict.deadline = 250ms;
    grouper.observe(now, verdict);
    role_alerts.observe(now, verdict);
  }

  void cut_briefly(const std::string& shard = "a:1") {
    publish(stall, shard);
    now += 10ms;
    publish(ok, shard);
  }

  void run(Duration length) {
    for (const Instant end = now + length; now < end;) {
      now += 500ms;
      firing = grouper.advance(now);
      firing.append_range(role_alerts.advance(now));
      dropped += outbox.add(firing);
      std::erase_if(firing, [](const Alert& alert) { return alert.ended.has_value(); });
      const auto items = outbox.take(now);
      if (items.empty()) continue;
      attempts.push_back(now);
      if (is_down) {
        outbox.failed(now);
        continue;
      }
      outbox.delivered(now, items);
      last = items;
      const auto text = webhook_message(items, {.agent = "host"});
      if (!text.empty()) texts.push_back(text);
    }
  }

  Instant now{24h};
  Grouper grouper{1min};
  RoleAlerts role_alerts{1min};
  Outbox outbox;
  bool is_down = false;
  std::size_t dropped = 0;
  std::vector<Alert> firing;
  std::vector<Instant> attempts;
  std::vector<Outbox::Item> last;
  std::vector<std::string> texts;
};

}  // namespace

TEST_CASE("a change of role is announced once, and nothing is said to recover from it") {
  AlertsFixture rig;
  const int shards = GENERATE(1, 300);
  for (const Role role :
       {Role::replica, Role::unknown, Role::replica, Role::unknown, Role::primary}) {
    CHECK(rig.texts.empty());
    for (int i = 1; i <= shards; ++i)
      rig.publish({.state = State::ok, .role = role}, "a:" + std::to_string(i));
    rig.run(1s);
  }
  CHECK(rig.firing.size() == (shards == 1 ? 1 : Grouper::most_individual_alerts + 1));
  rig.run(5min);
  CHECK(rig.firing.empty());
  REQUIRE(rig.texts.size() == 1);
  CHECK_THAT(rig.texts[0], Contains(shards == 1 ? "PROMOTED: a:1: is now a primary"
                                                : "PROMOTED: 280 more shards"));
}

TEST_CASE("a cut of 10 ms alerts, and resolves only after the hold") {
  AlertsFixture rig;
  rig.cut_briefly();
  rig.run(59s);
  REQUIRE(rig.texts.size() == 1);
  CHECK_THAT(rig.texts[0], Contains("BRIEF CUT: a:1") && Contains("no answer for 12 ms") &&
                               Contains("cut for 10 ms; now ok"));
  rig.run(2s);
  REQUIRE(rig.texts.size() == 2);
  CHECK_THAT(rig.texts[1], Contains("RECOVERED: a:1"));
  rig.run(Grouper::relapse_window);
  CHECK(rig.grouper.shards_remembered() == 0);
}

TEST_CASE("a cut alerts though the grouper is paused for longer than the hold") {
  AlertsFixture rig;
  rig.cut_briefly();
  rig.now += 5min;
  rig.run(500ms);
  CHECK(rig.firing.size() == 1);
}

TEST_CASE("a cut is critical only if it lasts to the deadline, and is never first called brief") {
  const auto length = GENERATE(249ms, 250ms);
  AlertsFixture rig;
  rig.publish(stall);
  CHECK(rig.grouper.advance(rig.now + 100ms).empty());
  rig.now += length;
  rig.publish(ok);
  rig.run(500ms);
  REQUIRE(rig.last.size() == 1);
  CHECK_THAT(alertmanager_message(rig.last, {}), Contains(length < 250ms ? "warning" : "critical"));
}

TEST_CASE("a flapping shard is one alert") {
  const auto length = GENERATE(10ms, 2000ms);
  AlertsFixture rig;
  for (int i = 0; i < 100; ++i) {
    rig.publish(stall);
    rig.now += length;
    rig.publish(i % 2 == 0 ? filling : ok);
    rig.run(7s);
    REQUIRE(rig.firing.size() == 1);
  }
  CHECK(rig.texts.size() == 1);
  rig.run(1min);
  CHECK_THAT(rig.texts.back(), Contains("RECOVERED") && Contains("cut 100 times, for " +
                                                                 models::describe(100 * length)));
}

TEST_CASE("a shard that flaps more slowly than the hold becomes one alert") {
  AlertsFixture rig;
  for (int i = 0; i < 20; ++i) {
    rig.cut_briefly();
    rig.run(3min);
  }
  CHECK(rig.texts.size() == 5);
  CHECK(rig.firing.size() == 1);
}

TEST_CASE("an alert follows its shard up at once, and down after the hold") {
  AlertsFixture rig;
  rig.publish(filling);
  rig.run(5s);
  rig.publish(stall);
  rig.now += 1s;
  rig.publish(filling);
  rig.run(1s);
  REQUIRE(rig.firing.size() == 1);
  CHECK(rig.firing[0].level == Level::cut);
  rig.run(1min);
  REQUIRE(rig.firing.size() == 1);
  CHECK(rig.firing[0].level == Level::warn);
  REQUIRE_FALSE(rig.texts.empty());
  for (const auto& text : rig.texts) CHECK_THAT(text, !Contains("RECOVERED"));
}

TEST_CASE("a shard alerts only once it has long been blind, and going blind is no recovery") {
  AlertsFixture rig;
  rig.publish(locked_out);
  rig.run(50s);
  rig.publish(ok);
  rig.run(5min);
  CHECK(rig.texts.empty());

  rig.publish(filling);
  rig.run(1s);
  rig.publish(ok);
  rig.run(30s);
  rig.publish(locked_out);
  rig.run(59s);
  CHECK(rig.texts.size() == 1);
  rig.run(2s);
  CHECK_THAT(rig.texts.back(), Contains("BLIND: a:1") && !Contains("RECOVERED"));
}

TEST_CASE("a shadow cut, a drain and a withdrawal are each called what they are") {
  AlertsFixture rig;
  Verdict shadow = stall;
  shadow.shadow = true;
  rig.publish(shadow, "shadow:1");
  rig.publish(models::cut(models::all_calls, "drain", "by an operator"), "planned:1");
  rig.run(1s);
  CHECK_THAT(rig.texts.back(), Contains("WOULD CUT (not enforced): shadow:1") &&
                                   Contains("DRAINED: planned:1") && !Contains("\\nCUT"));
  CHECK_THAT(alertmanager_message(rig.last, {}),
             Contains("PrecogShardWouldCut") && !Contains("critical"));
  rig.grouper.withdraw(rig.now, "shadow:1");
  rig.run(61s);
  CHECK_THAT(rig.texts.back(), Contains("NO LONGER WATCHED: shadow:1") && !Contains("RECOVERED"));
}

TEST_CASE("a fleet that fails over a minute makes a handful of short messages") {
  AlertsFixture rig;
  constexpr int shards = 1300;
  for (int i = 0; i < shards; ++i) {
    rig.publish(stall, std::to_string(i) + ":1");
    if (i % 100 == 0) rig.run(4s);
  }
  rig.run(1s);
  REQUIRE(rig.firing.size() == Grouper::most_individual_alerts + 1);
  CHECK(rig.firing.back().shards == shards - Grouper::most_individual_alerts);
  for (int i = 0; i < shards; ++i) rig.publish(ok, std::to_string(i) + ":1");
  rig.now += 1min;
  rig.run(2s);
  CHECK(rig.firing.empty());
  CHECK(rig.texts.size() <= 8);
  CHECK_THAT(rig.texts.back(), Contains("RECOVERED") && Contains("OVER"));
  for (const auto& text : rig.texts) CHECK(text.size() < 2000);
}

TEST_CASE("Alertmanager is sent a firing alert again long before it would expire it") {
  AlertsFixture rig{alertmanager_schedule};
  rig.publish(stall);
  rig.run(20min);
  REQUIRE_FALSE(rig.attempts.empty());
  rig.attempts.push_back(rig.now);
  for (std::size_t i = 1; i < rig.attempts.size(); ++i) {
    CHECK(rig.attempts[i] - rig.attempts[i - 1] <= alert_lifetime / 4);
  }
  rig.publish(ok);
  rig.run(2min);
  const auto attempts = rig.attempts.size();
  rig.run(5min);
  CHECK(rig.attempts.size() == attempts);
}

TEST_CASE("a destination that is down is tried less and less, and later sent what it missed") {
  AlertsFixture rig;
  rig.is_down = true;
  rig.cut_briefly();
  rig.run(30min);
  CHECK(rig.attempts.size() > 50);
  CHECK(rig.attempts.size() < 200);
  rig.is_down = false;
  rig.run(32s);
  REQUIRE(rig.texts.size() == 1);
  CHECK_THAT(rig.texts[0], Contains("CUT: a:1") && Contains("now ok"));
  // Alertmanager would tell nobody of an alert that arrived resolved.
  const MessageContext context{.now = rig.now, .wall_offset = -rig.now.time_since_epoch()};
  CHECK_THAT(alertmanager_message(rig.last, context), Contains(R"("endsAt":"1970-01-01T00:01:00)"));
}

TEST_CASE("an outbox that overflows drops alerts that are over, and counts them") {
  AlertsFixture rig;
  rig.is_down = true;
  rig.publish(stall, "lasting:1");
  for (int i = 0; i < 600; ++i) {
    rig.cut_briefly(std::to_string(i) + ":1");
    if (i % 15 != 14) continue;
    rig.run(500ms);
    rig.now += 1min;
    rig.run(500ms);
  }
  CHECK(rig.dropped == 601 - Outbox::capacity);
  const auto items = rig.outbox.take(rig.now + 1min);
  CHECK(std::ranges::any_of(items, [](const auto& item) { return !item.alert.ended; }));
}

TEST_CASE("whatever shards do, each cut fires, no shard has two alerts, and all end") {
  const bool holds = rc::check([] {
    const std::array verdicts{ok, stall, filling, locked_out};
    AlertsFixture rig{alertmanager_schedule};
    for (int step = 0; step < 30; ++step) {
      const std::string shard = std::to_string(*rc::gen::inRange(0, 3)) + ":1";
      const Verdict& verdict = verdicts.at(*rc::gen::resize(100, rc::gen::inRange(0, 4)));
      rig.publish(verdict, shard);
      rig.now += *rc::gen::element(0ms, 100ms, 300ms);
      if (*rc::gen::arbitrary<bool>()) rig.grouper.withdraw(rig.now, shard);
      rig.now += *rc::gen::resize(100, rc::gen::inRange(0, 90)) * 1s;
      rig.run(500ms);
      std::map<std::string, Level> alerted;
      for (const Alert& alert : rig.firing) {
        RC_ASSERT(alerted.emplace(alert.shard, alert.level).second);
      }
      RC_ASSERT(verdict.state != State::cut || alerted[shard] >= Level::brief_cut);
    }
    for (const char* shard : {"0:1", "1:1", "2:1"}) rig.publish(ok, shard);
    for (int i = 0; i < 2; ++i) {
      rig.now += Grouper::relapse_window;
      rig.run(1s);
    }
    RC_ASSERT(rig.firing.empty() && rig.grouper.shards_remembered() == 0);
    RC_ASSERT(rig.outbox.take(rig.now + 1h).empty());
  });
  CHECK(holds);
}

TEST_CASE("URLs are read as people write them, and never quoted") {
  const auto hook = parse_webhook_url(" HTTPS://me:p%40ss@Hooks.example/a/B%20c?x=1&y=2#z\n");
  CHECK((hook.tls && hook.endpoint.name() == "hooks.example:443"));
  CHECK(hook.path + hook.query == "/a/B%20c?x=1&y=2");
  CHECK(hook.user + " " + hook.password == "me p@ss");
  CHECK(parse_webhook_url("http://[::1]:8080").authority == "[::1]:8080");
  for (const char* url : {"am:9093", "http://am:9093/", "http://am:9093/api/v2/alerts",
                          "http://am:9093/api/v1/alerts", "http://am:9093/#/alerts"}) {
    CHECK(parse_alertmanager_url(url).path == "/api/v2/alerts");
    CHECK(parse_alertmanager_url(url).endpoint.name() == "am:9093");
  }
  CHECK(parse_alertmanager_url("https://am/behind/").path == "/behind/api/v2/alerts");
  for (const char* url : {"hooks.example/s3cret", "ftp://h/s3cret", "https://h/s3cret\r\nX: y",
                          "https:///s3cret", "https://h:99999/s3cret", "https://u:s3cret/@h"}) {
    CHECK_THROWS_WITH(parse_webhook_url(url), !Contains("s3cret"));
  }
}

}  // namespace precog::agent
