#include "tools/tune/search.h"

#include <fmt/core.h>

#include <random>

#include "proto/formats/model_file.h"
#include "tools/tune/parallel.h"

namespace precog::tune {
namespace {

using formats::Setting;
using models::to_seconds;

constexpr int rounds = 12;
constexpr std::size_t candidates_per_round = 48;
// The current tail counts as this many finished stalls.
constexpr double tail_prior_stalls = 5;
// The earliness, as a share of the deadline, that pays for moving a setting by a factor of e.
constexpr double price_of_change = 0.002;

struct Candidate {
  Parameters parameters;
  std::array<double, 3> cost{HUGE_VAL, HUGE_VAL, HUGE_VAL};
};

double change(const Parameters& from, const Parameters& to) {
  constexpr double least = 1e-3;
  double sum = 0;
  for (const Setting& setting : formats::settings()) {
    sum +=
        std::abs(std::log(std::max(setting.get(to), least) / std::max(setting.get(from), least)));
  }
  return sum;
}

// Moves about half the settings, each by up to `reach` of its range on a logarithmic scale.
Parameters vary(Parameters parameters, double reach, std::mt19937_64& random) {
  const auto uniform = [&] { return std::ldexp(static_cast<double>(random()), -64); };
  for (const Setting& setting : formats::settings()) {
    if (uniform() < 0.5) continue;
    const auto [least, most] = setting.searched;
    const double factor = std::pow(most / least, reach * (2 * uniform() - 1));
    setting.set(parameters,
                three_figures(std::clamp(setting.get(parameters) * factor, least, most)));
  }
  return parameters;
}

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
    tail = three_figures(std::clamp(tail, formats::allowed_tail.least, formats::allowed_tail.most));
  }
  return current;
}

Parameters search(const Excerpts& excerpts, const Selection& selection, const Parameters& current,
                  const Goal& goal, const Notify& progress) {
  const Score baseline = excerpts.score(current, selection);
  const bool may_hasten = goal.can_vouch_for_haste(baseline) && baseline.silences > 0;
  // Below the probes that were left out, a floor would look safer than it is.
  const Duration lowest_floor =
      may_hasten ? std::min(current.floor, excerpts.complete_from()) : current.floor;

  const auto evaluate = [&](Candidate& candidate) {
    Parameters& parameters = candidate.parameters;
    parameters.floor = std::max(parameters.floor, lowest_floor);
    if (goal.admits && !goal.admits(parameters)) return;
    const Score score = excerpts.score(parameters, selection);
    const double earliness =
        may_hasten ? score.earliness() : std::min(score.earliness(), baseline.earliness());
    candidate.cost = {std::max(score.incidents().missed - baseline.incidents().missed, 0.0),
                      goal.needless_over_budget(score),
                      price_of_change * change(current, parameters) - earliness};
  };

  // Two lines of descent, since the fitted tails need thresholds of their own to be judged fairly.
  std::array best{Candidate{fit_tails(excerpts, selection, current)}, Candidate{current}};
  for (Candidate& candidate : best) evaluate(candidate);
  std::mt19937_64 random{goal.seed};
  for (int round = 0; round < rounds; ++round) {
    progress(fmt::format("searching, round {} of {}", round + 1, rounds));
    std::vector<Candidate> candidates;
    candidates.reserve(candidates_per_round);
    for (std::size_t i = 0; i < candidates_per_round; ++i) {
      candidates.push_back({vary(best[i % 2].parameters, std::pow(0.8, round), random)});
    }
    // A setting that drifted along with a useful one is put back if it makes no difference.
    for (const Setting& setting : formats::settings()) {
      for (const Candidate& parent : best) {
        setting.set(candidates.emplace_back(parent.parameters).parameters, setting.get(current));
      }
    }
    in_parallel(candidates.size(), [&](std::size_t i) { evaluate(candidates[i]); });
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (candidates[i].cost < best[i % 2].cost) best[i % 2] = candidates[i];
    }
  }
  const Candidate& found = std::ranges::min(best[0], best[1], {}, &Candidate::cost);
  return std::isinf(found.cost[0]) ? current : found.parameters;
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
    for (const Setting& setting : formats::settings()) {
      const double end = setting.get(way < 0 ? rash : timid);
      setting.set(varied, std::lerp(setting.get(parameters), end, std::abs(way)));
    }
    curve[i] = excerpts.score(varied, selection);
  });
  return curve;
}

}  // namespace precog::tune
