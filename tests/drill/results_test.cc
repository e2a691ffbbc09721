#include "tools/drill/results.h"

#include <catch2/catch.hpp>

#include "tools/drill/goal_checks.h"
#include "tools/drill/reports.h"
#include "tools/drill/strategy_config.h"
#include "tools/lab/scratch_directory.h"

namespace precog::drill {
namespace {

using Catch::Contains;

ScenarioResult result_of(const char* scenario, const char* arm, double bad, double wasted,
                         double needless = 0, const char* setting = "") {
  ScenarioResult result;
  result.set_scenario(scenario);
  result.set_arm(arm);
  result.set_setting(setting);
  result.set_sent(1000);
  result.set_bad(bad);
  result.set_wasted_wait_ms(wasted);
  result.set_needless(needless);
  return result;
}

bool is_met(std::string_view aim, const Results& contest, const Results& sweep = {}) {
  for (const GoalCheck& target : check_targets(contest, sweep)) {
    if (target.aim.starts_with(aim)) return target.met;
  }
  throw std::logic_error{"no such target"};
}

TEST_CASE("the best setting has fewest bad and then least waiting over every scenario") {
  const auto best = best_settings(totals(
      {result_of("a", "hedge", 1, 1, 0, "quick"), result_of("b", "hedge", 1, 1, 0, "quick"),
       result_of("a", "hedge", 1, 90, 0, "slow"), result_of("b", "hedge", 0, 90, 0, "slow"),
       result_of("a", "hedge", 0, 50, 0, "middle"), result_of("b", "hedge", 1, 50, 0, "middle"),
       result_of("a", "hedge", 0, 0, 0, "unfinished")}));
  REQUIRE(best.size() == 1);
  CHECK(best.front().setting == "middle");
}

TEST_CASE("each rival enters at its best setting in the saved sweep") {
  const auto saved = totals(read_results(SOURCE_DIR "/docs/results/sweep.jsonl"));
  for (const ArmTotal& best : best_settings(saved))
    CHECK(StrategyConfig{best.arm}.setting() == best.setting);
  for (const auto& arm : strategy_names()) {
    CHECK(std::ranges::count(saved, arm, &ArmTotal::arm) ==
          std::ssize(StrategyConfig{arm}.sweep()));
  }
}

TEST_CASE("targets are checked against the best rival and can be missed") {
  const auto freeze = [](double bad, double wasted) {
    return Results{result_of("freeze", "plain", 9, 1), result_of("freeze", "haproxy", 0, 100),
                   result_of("freeze", "static", 0, 2), result_of("freeze", "precog", bad, wasted)};
  };
  CHECK(is_met("freeze", freeze(0, 50)));
  CHECK_FALSE(is_met("freeze", freeze(0, 51)));
  CHECK_FALSE(is_met("freeze", freeze(1, 1)));
  CHECK(is_met("each scenario", freeze(5, 0)));
  CHECK_FALSE(is_met("each scenario", freeze(6, 0)));

  const auto sweep = [](double rival_needless) {
    return Results{result_of("a", "hedge", 0, 40, rival_needless),
                   result_of("a", "plain", 0, 50, 0), result_of("a", "precog", 0, 10, 7)};
  };
  CHECK(is_met("sweep", {}, sweep(8)));
  CHECK_FALSE(is_met("sweep", {}, sweep(7)));
}

TEST_CASE("saved results keep their zeros and a later line replaces an earlier") {
  const lab::ScratchDirectory directory;
  const std::string later = to_json(result_of("freeze", "plain", 0, 1.5));
  CHECK_THAT(later, Contains(R"("bad":0,)") && Contains(R"("wasted_wait_ms":1.5)"));
  const auto results = read_results(
      directory.write("saved", to_json(result_of("freeze", "plain", 3, 3)) + "\r\n\n" + later));
  REQUIRE(results.size() == 1);
  CHECK(to_json(results.front()) == later);
  CHECK_THROWS_WITH(read_results(directory.write("cut", later + "\n{\"scen")), Contains("cut:2"));
}

TEST_CASE("text from a results file stays text in the page and the tables") {
  const Results results{result_of("freeze", "<script>", 0, 0),
                        result_of("freeze", "hedge", 0, 0, 0, "<b>|")};
  CHECK_THAT(as_html(results, results), Contains("&lt;script&gt;") && !Contains("<script>") &&
                                            !Contains("<b>") && !Contains("nan"));
  CHECK_THAT(as_markdown(results, {}), Contains(R"(\<b>\|)"));
}

}  // namespace
}  // namespace precog::drill
