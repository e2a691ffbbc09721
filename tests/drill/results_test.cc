#include "tools/drill/results.h"

#include <catch2/catch.hpp>

#include "tools/drill/strategy_config.h"
#include "tools/drill/targets.h"
#include "tools/drill/views.h"
#include "tools/lab/scratch.h"

namespace precog::drill {
namespace {

using Catch::Contains;

Result line(const char* scenario, const char* arm, double bad, double wasted, double needless = 0,
            const char* setting = "") {
  Result result;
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
  for (const Target& target : judge_targets(contest, sweep)) {
    if (target.aim.starts_with(aim)) return target.met;
  }
  throw std::logic_error{"no such target"};
}

TEST_CASE("the best setting has fewest bad and then least waiting over every scenario") {
  const auto best = winners(
      totals({line("a", "hedge", 1, 1, 0, "quick"), line("b", "hedge", 1, 1, 0, "quick"),
              line("a", "hedge", 1, 90, 0, "slow"), line("b", "hedge", 0, 90, 0, "slow"),
              line("a", "hedge", 0, 50, 0, "middle"), line("b", "hedge", 1, 50, 0, "middle"),
              line("a", "hedge", 0, 0, 0, "unfinished")}));
  REQUIRE(best.size() == 1);
  CHECK(best.front().setting == "middle");
}

TEST_CASE("each rival enters at its best setting in the saved sweep") {
  const auto saved = totals(read_results(SOURCE_DIR "/docs/results/sweep.jsonl"));
  for (const Total& best : winners(saved))
    CHECK(StrategyConfig{best.arm}.setting() == best.setting);
  for (const auto& arm : arm_names()) {
    CHECK(std::ranges::count(saved, arm, &Total::arm) == std::ssize(StrategyConfig{arm}.sweep()));
  }
}

TEST_CASE("targets are held against the best rival and can be missed") {
  const auto freeze = [](double bad, double wasted) {
    return Results{line("freeze", "plain", 9, 1), line("freeze", "haproxy", 0, 100),
                   line("freeze", "static", 0, 2), line("freeze", "precog", bad, wasted)};
  };
  CHECK(is_met("freeze", freeze(0, 50)));
  CHECK_FALSE(is_met("freeze", freeze(0, 51)));
  CHECK_FALSE(is_met("freeze", freeze(1, 1)));
  CHECK(is_met("each scenario", freeze(5, 0)));
  CHECK_FALSE(is_met("each scenario", freeze(6, 0)));

  const auto sweep = [](double rival_needless) {
    return Results{line("a", "hedge", 0, 40, rival_needless), line("a", "plain", 0, 50, 0),
                   line("a", "precog", 0, 10, 7)};
  };
  CHECK(is_met("sweep", {}, sweep(8)));
  CHECK_FALSE(is_met("sweep", {}, sweep(7)));
}

TEST_CASE("saved results keep their zeros and a later line replaces an earlier") {
  const lab::ScratchDirectory directory;
  const std::string later = to_json(line("freeze", "plain", 0, 1.5));
  CHECK_THAT(later, Contains(R"("bad":0,)") && Contains(R"("wasted_wait_ms":1.5)"));
  const auto results = read_results(
      directory.write("saved", to_json(line("freeze", "plain", 3, 3)) + "\r\n\n" + later));
  REQUIRE(results.size() == 1);
  CHECK(to_json(results.front()) == later);
  CHECK_THROWS_WITH(read_results(directory.write("cut", later + "\n{\"scen")), Contains("cut:2"));
}

TEST_CASE("text from a results file stays text in the page and the tables") {
  const Results results{line("freeze", "<script>", 0, 0), line("freeze", "hedge", 0, 0, 0, "<b>|")};
  CHECK_THAT(as_html(results, results), Contains("&lt;script&gt;") && !Contains("<script>") &&
                                            !Contains("<b>") && !Contains("nan"));
  CHECK_THAT(as_markdown(results, {}), Contains(R"(\<b>\|)"));
}

}  // namespace
}  // namespace precog::drill
