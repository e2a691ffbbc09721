#include "tools/drill/goal_checks.h"

#include <algorithm>
#include <format>
#include <optional>

#include "tools/drill/scenario.h"
#include "tools/drill/strategy_config.h"

namespace precog::drill {
namespace {

using TargetChecks = std::vector<GoalCheck>;

// The totals of each arm over some scenarios, if all of them were run.
std::vector<ArmTotal> totals_over(const Results& results,
                                  const std::vector<std::string_view>& names) {
  Results chosen = results;
  std::erase_if(
      chosen, [&](const ScenarioResult& r) { return !std::ranges::contains(names, r.scenario()); });
  auto sums = totals(chosen);
  std::erase_if(sums, [&](const ArmTotal& total) { return total.scenarios < names.size(); });
  return sums;
}

std::vector<std::string_view> contest_scenarios() {
  std::vector<std::string_view> names;
  for (const Scenario& scenario : scenarios()) {
    if (scenario.use != Scenario::Use::extra) names.push_back(scenario.name);
  }
  return names;
}

std::optional<ArmTotal> total_of(const std::vector<ArmTotal>& sums, std::string_view arm) {
  const auto found = std::ranges::find(sums, arm, &ArmTotal::arm);
  return found == sums.end() ? std::nullopt : std::optional{*found};
}

std::optional<ArmTotal> best_rival(std::vector<ArmTotal> sums) {
  std::erase_if(sums, [](const ArmTotal& total) { return !is_rival(total.arm); });
  return sums.empty() ? std::nullopt : std::optional{std::ranges::min(sums, is_better)};
}

void check_freeze(const Results& contest, TargetChecks& targets) {
  const auto sums = totals_over(contest, {"freeze"});
  const auto ours = total_of(sums, "precog");
  const auto rival = best_rival(sums);
  if (!ours || !rival) return;
  targets.push_back(
      {"freeze: no more bad than the best rival, and at most half its wasted waiting",
       std::format("{:.0f} bad and {:.0f} ms; {} {:.0f} and {:.0f} ms", ours->bad,
                   ours->wasted_wait_ms, rival->arm, rival->bad, rival->wasted_wait_ms),
       ours->bad <= rival->bad && 2 * ours->wasted_wait_ms <= rival->wasted_wait_ms});
}

void check_foreseeable(const Results& contest, TargetChecks& targets) {
  const auto sums = totals_over(contest, {"periodic", "lengthening", "overload"});
  const auto ours = total_of(sums, "precog");
  const auto rival = best_rival(sums);
  if (!ours || !rival) return;
  targets.push_back({"periodic, lengthening and overload: at most half the best rival's bad",
                     std::format("{:.0f}; {} {:.0f}", ours->bad, rival->arm, rival->bad),
                     2 * ours->bad <= rival->bad});
}

void check_waiting(std::string_view suite, std::vector<ArmTotal> sums, TargetChecks& targets) {
  const auto ours = total_of(sums, "precog");
  if (!ours || !best_rival(sums)) return;
  std::erase_if(sums,
                [&](const ArmTotal& t) { return !is_rival(t.arm) || t.needless > ours->needless; });
  GoalCheck target{
      std::format("{}: at most a fifth of the wasted waiting of any rival setting with "
                  "no more needless",
                  suite),
      std::format("{:.0f} ms; no rival is so calm", ours->wasted_wait_ms), true};
  if (!sums.empty()) {
    const ArmTotal rival = std::ranges::min(sums, {}, &ArmTotal::wasted_wait_ms);
    target.measured = std::format("{:.0f} ms; {}:{} {:.0f} ms", ours->wasted_wait_ms, rival.arm,
                                  rival.setting, rival.wasted_wait_ms);
    target.met = 5 * ours->wasted_wait_ms <= rival.wasted_wait_ms;
  }
  targets.push_back(target);
}

void check_each_scenario(const Results& contest, TargetChecks& targets) {
  constexpr double budget = 0.005;
  std::string losses;
  int compared = 0;
  for (const ScenarioResult& ours : contest) {
    const auto rival = best_rival(totals_over(contest, {ours.scenario()}));
    if (ours.arm() != "precog" || !rival) continue;
    ++compared;
    if (ours.bad() <= rival->bad + budget * ours.sent()) continue;
    losses +=
        std::format("; {} {:.0f}, {} {:.0f}", ours.scenario(), ours.bad(), rival->arm, rival->bad);
  }
  if (compared == 0) return;
  targets.push_back({"each scenario: no more bad than the best rival, beyond 0.5% of those sent",
                     std::format("held on {} of {}{}", compared - std::ranges::count(losses, ';'),
                                 compared, losses),
                     losses.empty()});
}

void check_harmless(const Results& contest, TargetChecks& targets) {
  auto names = contest_scenarios();
  std::erase_if(names, [](std::string_view name) { return !find_scenario(name).harmless(); });
  if (const auto ours = total_of(totals_over(contest, names), "precog")) {
    targets.push_back(
        {"harmless scenarios: no bad", std::format("{:.0f}", ours->bad), ours->bad == 0});
  }
}

void check_against_static(const std::vector<ArmTotal>& sums, TargetChecks& targets) {
  const auto ours = total_of(sums, "precog");
  const auto fixed = total_of(sums, "static");
  if (!ours || !fixed) return;
  targets.push_back(
      {"contest: at most half the needless of static, at no more wasted waiting",
       std::format("{:.0f} needless and {:.0f} ms; static {:.0f} and {:.0f} ms", ours->needless,
                   ours->wasted_wait_ms, fixed->needless, fixed->wasted_wait_ms),
       2 * ours->needless <= fixed->needless && ours->wasted_wait_ms <= fixed->wasted_wait_ms});
}

GoalCheck check_overload(const ScenarioResult& ours) {
  const auto early_cuts = std::ranges::count_if(ours.story().verdicts(), [&](const auto& verdict) {
    return verdict.state() == "cut" && verdict.at_ms() < ours.story().faults(0).from_ms();
  });
  return {ours.scenario() + ": 85% of capacity answered in time, and no cut before the overload",
          std::format("{:.0f}%; {} cuts before", 100 * ours.capacity_share(), early_cuts),
          ours.capacity_share() >= 0.85 && early_cuts == 0};
}

GoalCheck check_exhaustion(const ScenarioResult& ours) {
  const auto lead = [](bool happened, double ms) {
    return happened ? std::format("at {:+.2f} s", ms / 1000) : "never";
  };
  return {
      ours.scenario() + ": warned 5 s ahead, and cut once, within the last 2 s",
      std::format("warned {}; cut {}; {:.0f} cuts", lead(ours.has_warned_ms(), ours.warned_ms()),
                  lead(ours.has_cut_ms(), ours.cut_ms()), ours.cuts()),
      ours.warned_ms() <= -5000 && ours.cut_ms() >= -2000 && ours.cut_ms() < 0 && ours.cuts() == 1};
}

GoalCheck check_periodic(const ScenarioResult& ours) {
  constexpr int stalls_to_learn = 6;
  const auto& faults = ours.story().faults();
  const auto later = faults.begin() + std::min(stalls_to_learn, faults.size());
  const auto foreseen = std::count_if(later, faults.end(), [](const auto& fault) {
    return fault.reaction_ms() < 0 && fault.reaction_ms() > -250;
  });
  return {"periodic: calls diverted just before each stall, from the seventh on",
          std::format("{} of {}", foreseen, faults.end() - later),
          foreseen == faults.end() - later};
}

}  // namespace

std::vector<GoalCheck> check_targets(const Results& contest, const Results& sweep) {
  TargetChecks targets;
  const auto whole = totals_over(contest, contest_scenarios());
  check_freeze(contest, targets);
  check_foreseeable(contest, targets);
  check_waiting("contest", whole, targets);
  check_waiting("sweep", totals(sweep), targets);
  check_each_scenario(contest, targets);
  check_harmless(contest, targets);
  check_against_static(whole, targets);
  for (const ScenarioResult& ours : contest) {
    if (ours.arm() != "precog") continue;
    const std::string& name = ours.scenario();
    if (name == "harmless-cache") {
      targets.push_back(
          {name + ": no warning", std::format("{:.0f}", ours.warnings()), ours.warnings() == 0});
    }
    if (ours.story().faults().empty()) continue;
    if (ours.has_capacity_share()) targets.push_back(check_overload(ours));
    if (name == "memory-fill" || name == "connection-leak")
      targets.push_back(check_exhaustion(ours));
    if (name == "periodic") targets.push_back(check_periodic(ours));
  }
  return targets;
}

}  // namespace precog::drill
