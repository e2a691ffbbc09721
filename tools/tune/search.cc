#include "tools/tune/search.h"

#include <format>
#include <random>

#include "tools/tune/parallel.h"
#include "trace/model_file.h"

namespace precog::tune {
namespace {

using trace::Setting;

constexpr int rounds = 12;
constexpr std::size_t candidates_per_round = 48;
// The current tail counts as this many finished stalls.
constexpr double tail_prior_stalls = 5;
// The earliness, as a share of the deadline, that pays for moving a setting by a factor of e.
constexpr double price_of_change = 0.002;

// With this many silences, and as many needless cuts over the budget if the whole has any, the
// first stages of the excerpts are a fair sample on which to compare two candidates.
constexpr double fair_sample = 50;

// The lowest is best, in this order.
struct Cost {
  double more_misses = HUGE_VAL;
  double needless_over_budget = HUGE_VAL;
  double lateness_and_change = HUGE_VAL;
  auto operator<=>(const Cost&) const = default;
};

struct Candidate {
  Parameters parameters;
  Cost cost;  // Infinite unless it went through every stage.
  std::vector<Cost> by_stage;
};

double change(const Parameters& from, const Parameters& to) {
  constexpr double least = 1e-3;
  double sum = 0;
  for (const Setting& setting : trace::settings()) {
    sum +=
        std::abs(std::log(std::max(setting.get(to), least) / std::max(setting.get(from), least)));
  }
  return sum;
}

// Moves about half the settings, each by up to `reach` of its range on a logarithmic scale.
Parameters vary(Parameters parameters, double reach, std::mt19937_64& random) {
  const auto uniform = [&] { return std::ldexp(static_cast<double>(random()), -64); };
  for (const Setting& setting : trace::settings()) {
    if (uniform() < 0.5) continue;
    const auto [least, most] = setting.searched;
    const double factor = std::pow(most / least, reach * (2 * uniform() - 1));
    setting.set(parameters,
                three_figures(std::clamp(setting.get(parameters) * factor, least, most)));
  }
  return parameters;
}

// Judges candidates against the current parameters' score, and gives up on those that have lost.
class Referee {
 public:
  Referee(const Excerpts& excerpts, const Selection& selection, const Parameters& current,
          const Goal& goal)
      : excerpts_{excerpts}, selection_{selection}, current_{current}, goal_{goal} {
    baseline_ = excerpts.score(current, selection, [this](const Score& so_far) {
      silences_by_stage_.push_back(so_far.silences);
      return true;
    });
    may_hasten_ = goal.can_vouch_for_haste(baseline_) && baseline_.silences > 0;
    // Below the probes that were left out, a floor would look safer than it is.
    lowest_floor_ = may_hasten_ ? std::min(current.floor, excerpts.complete_from()) : current.floor;
  }

  Candidate judge(Parameters parameters, const Candidate& rival = {}) const {
    parameters.floor = std::max(parameters.floor, lowest_floor_);
    if (!rival.by_stage.empty() && parameters == rival.parameters) return rival;
    if (goal_.admits && !goal_.admits(parameters)) return {parameters};
    std::vector<Cost> costs;
    excerpts_.score(parameters, selection_, [&](const Score& so_far) {
      costs.push_back(cost_of(parameters, so_far));
      return rival.by_stage.empty() || !has_lost(costs.back(), costs.size() - 1, rival);
    });
    if (costs.size() < Excerpts::stages) return {parameters};
    return {parameters, costs.back(), costs};
  }

 private:
  // Misses and needless cuts are held against what the whole allows, so their costs only rise.
  Cost cost_of(const Parameters& parameters, const Score& so_far) const {
    const double earliness =
        may_hasten_ ? so_far.earliness() : std::min(so_far.earliness(), baseline_.earliness());
    return {std::max(so_far.incidents().missed - baseline_.incidents().missed, 0.0),
            goal_.needless_over_budget(
                {.shard_days = baseline_.shard_days, .needless_cuts = so_far.needless_cuts}),
            price_of_change * change(current_, parameters) - earliness};
  }

  bool has_lost(const Cost& so_far, std::size_t stage, const Candidate& rival) const {
    if (Cost{so_far.more_misses, so_far.needless_over_budget, -HUGE_VAL} > rival.cost) return true;
    const Cost& theirs = rival.by_stage[stage];
    const bool is_fair =
        silences_by_stage_[stage] >= fair_sample && rival.cost.more_misses == 0 &&
        (rival.cost.needless_over_budget == 0 || theirs.needless_over_budget >= fair_sample);
    return is_fair && so_far >= theirs;
  }

  const Excerpts& excerpts_;
  const Selection& selection_;
  const Parameters& current_;
  const Goal& goal_;
  Score baseline_;
  std::vector<double> silences_by_stage_;
  bool may_hasten_ = false;
  Duration lowest_floor_{};
};

}  // namespace

// The prior is a Pareto law, so this is its likeliest exponent for the stalls that were old enough
// to be cut, with those that outlasted the deadline censored there.
Parameters fit_tails(const Excerpts& excerpts, const Selection& selection, Parameters current) {
  const Duration from = std::max({current.floor, excerpts.complete_from(), models::late_after});
  std::array<double, models::stall_kind_count> ended{};
  std::array<double, models::stall_kind_count> exposure{};
  for (const auto& [stall, deadline, weight] : excerpts.stalls(selection)) {
    if (std::min(stall.length, deadline) <= from) continue;
    const auto kind = static_cast<std::size_t>(stall.kind);
    if (stall.length < deadline) ended[kind] += weight;
    exposure[kind] +=
        weight * std::log(to_seconds(std::min(stall.length, deadline)) / to_seconds(from));
  }
  for (std::size_t kind = 0; kind < ended.size(); ++kind) {
    if (exposure[kind] == 0) continue;
    double& tail = current.tail[kind];
    tail = (ended[kind] + tail_prior_stalls * tail) / (exposure[kind] + tail_prior_stalls);
    tail = three_figures(std::clamp(tail, trace::allowed_tail.least, trace::allowed_tail.most));
  }
  return current;
}

Parameters search(const Excerpts& excerpts, const Selection& selection, const Parameters& current,
                  const Goal& goal, const Notify& progress) {
  const Referee referee{excerpts, selection, current, goal};
  // Two lines of descent, since the fitted tails need thresholds of their own to be judged fairly.
  std::array best{referee.judge(fit_tails(excerpts, selection, current)), referee.judge(current)};
  std::mt19937_64 random{goal.seed};
  for (int round = 0; round < rounds; ++round) {
    progress(std::format("searching, round {} of {}", round + 1, rounds));
    std::vector<Candidate> candidates;
    candidates.reserve(candidates_per_round);
    for (std::size_t i = 0; i < candidates_per_round; ++i) {
      candidates.push_back({vary(best[i % 2].parameters, std::pow(0.8, round), random)});
    }
    // A setting that drifted along with a useful one is put back if it makes no difference.
    for (const Setting& setting : trace::settings()) {
      for (const Candidate& parent : best) {
        setting.set(candidates.emplace_back(parent.parameters).parameters, setting.get(current));
      }
    }
    in_parallel(candidates.size(), [&](std::size_t i) {
      candidates[i] = referee.judge(candidates[i].parameters, best[i % 2]);
    });
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (candidates[i].cost < best[i % 2].cost) best[i % 2] = candidates[i];
    }
  }
  const Candidate& found = std::ranges::min(best[0], best[1], {}, &Candidate::cost);
  return std::isinf(found.cost.more_misses) ? current : found.parameters;
}

std::vector<Score> trade_off(const Excerpts& excerpts, const Selection& selection,
                             const Parameters& parameters) {
  constexpr int steps_each_way = 10;
  Parameters rash = parameters;
  rash.cut_risk = rash.peak_margin = 0;
  rash.floor =
      std::min(parameters.floor, std::max(4 * models::late_after, excerpts.complete_from()));
  Parameters timid = parameters;
  timid.cut_risk = 1;
  timid.floor = excerpts.longest_deadline();

  std::vector<Score> curve(2 * steps_each_way + 1);
  in_parallel(curve.size(), [&](std::size_t i) {
    const double way = static_cast<double>(i) / steps_each_way - 1;
    Parameters varied = parameters;
    for (const Setting& setting : trace::settings()) {
      const double end = setting.get(way < 0 ? rash : timid);
      setting.set(varied, std::lerp(setting.get(parameters), end, std::abs(way)));
    }
    curve[i] = excerpts.score(varied, selection);
  });
  return curve;
}

}  // namespace precog::tune
