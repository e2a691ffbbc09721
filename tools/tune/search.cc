#include "tools/tune/search.h"

#include <format>
#include <random>
#include <utility>

#include "common/parallel_for.h"
#include "trace/model_file.h"

namespace precog::tune {
namespace {

using trace::ParameterSpec;

constexpr int rounds = 12;
constexpr std::size_t candidates_per_round = 48;
// The current tail counts as this many finished stalls.
constexpr double tail_prior_stalls = 5;
// The gain in earliness, as a share of the deadline, that justifies changing a parameter by a
// factor of e.
constexpr double price_of_change = 0.002;

// Two candidates can be compared on the first stages alone once those hold this many timeouts. If
// the incumbent is over the budget on all the data, it must also be over by this many cuts so far.
constexpr double fair_sample = 50;

// Lower is better. The members are compared in order.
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
  for (const ParameterSpec& spec : trace::parameter_specs()) {
    sum += std::abs(std::log(std::max(spec.get(to), least) / std::max(spec.get(from), least)));
  }
  return sum;
}

// Changes about half the parameters, each by up to `reach` of its range on a logarithmic scale.
Parameters vary(Parameters parameters, double reach, std::mt19937_64& random) {
  const auto uniform = [&] { return std::ldexp(static_cast<double>(random()), -64); };
  for (const ParameterSpec& spec : trace::parameter_specs()) {
    if (uniform() < 0.5) continue;
    const auto [least, most] = spec.searched;
    const double factor = std::pow(most / least, reach * (2 * uniform() - 1));
    spec.set(parameters, three_figures(std::clamp(spec.get(parameters) * factor, least, most)));
  }
  return parameters;
}

// Computes a candidate's cost relative to the current parameters, and stops early once it cannot
// beat the incumbent.
class CandidateEvaluator {
 public:
  CandidateEvaluator(const LateProbeLog& late_probes, const RecordingWeights& selection,
                     const Parameters& current, const TuningGoal& goal)
      : late_probes_{late_probes}, selection_{selection}, current_{current}, goal_{goal} {
    baseline_ = late_probes.score(current, selection, [this](const Score& so_far) {
      timeouts_by_stage_.push_back(so_far.timeouts);
      return true;
    });
    may_cut_earlier_ = goal.can_justify_earlier_cuts(baseline_) && baseline_.timeouts > 0;
    // A floor below the length of the dropped probes would look safer than it is.
    lowest_floor_ =
        may_cut_earlier_ ? std::min(current.floor, late_probes.complete_from()) : current.floor;
  }

  Candidate evaluate(Parameters parameters, const Candidate& incumbent = {}) const {
    parameters.floor = std::max(parameters.floor, lowest_floor_);
    if (!incumbent.by_stage.empty() && parameters == incumbent.parameters) return incumbent;
    if (goal_.admits && !goal_.admits(parameters)) return {parameters};
    std::vector<Cost> costs;
    late_probes_.score(parameters, selection_, [&](const Score& so_far) {
      costs.push_back(cost_of(parameters, so_far));
      return incumbent.by_stage.empty() || !has_lost(costs.back(), costs.size() - 1, incumbent);
    });
    if (costs.size() < LateProbeLog::stages) return {parameters};
    return {parameters, costs.back(), costs};
  }

 private:
  // Misses and needless cuts so far are compared with the allowance for all the data, so those two
  // costs never fall from one stage to the next.
  Cost cost_of(const Parameters& parameters, const Score& so_far) const {
    const double earliness =
        may_cut_earlier_ ? so_far.earliness() : std::min(so_far.earliness(), baseline_.earliness());
    return {std::max(so_far.incidents().missed - baseline_.incidents().missed, 0.0),
            goal_.needless_over_budget(
                {.shard_days = baseline_.shard_days, .needless_cuts = so_far.needless_cuts}),
            price_of_change * change(current_, parameters) - earliness};
  }

  bool has_lost(const Cost& so_far, std::size_t stage, const Candidate& incumbent) const {
    if (Cost{so_far.more_misses, so_far.needless_over_budget, -HUGE_VAL} > incumbent.cost) {
      return true;
    }
    const Cost& incumbent_so_far = incumbent.by_stage[stage];
    const bool is_fair = timeouts_by_stage_[stage] >= fair_sample &&
                         incumbent.cost.more_misses == 0 &&
                         (incumbent.cost.needless_over_budget == 0 ||
                          incumbent_so_far.needless_over_budget >= fair_sample);
    return is_fair && so_far >= incumbent_so_far;
  }

  const LateProbeLog& late_probes_;
  const RecordingWeights& selection_;
  const Parameters& current_;
  const TuningGoal& goal_;
  Score baseline_;
  std::vector<double> timeouts_by_stage_;
  bool may_cut_earlier_ = false;
  Duration lowest_floor_{};
};

}  // namespace

// The prior is a Pareto distribution, so this is the maximum-likelihood estimate of its exponent.
// It uses the stalls long enough to be cut, and censors them at the deadline.
Parameters fit_tails(const LateProbeLog& late_probes, const RecordingWeights& selection,
                     Parameters current) {
  const Duration from = std::max({current.floor, late_probes.complete_from(), models::late_after});
  std::array<double, models::stall_kind_count> ended{};
  std::array<double, models::stall_kind_count> exposure{};
  for (const auto& [stall, deadline, weight] : late_probes.stalls(selection)) {
    if (std::min(stall.length, deadline) <= from) continue;
    const auto kind = std::to_underlying(stall.kind);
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

Parameters search(const LateProbeLog& late_probes, const RecordingWeights& selection,
                  const Parameters& current, const TuningGoal& goal, const Notify& progress) {
  const CandidateEvaluator evaluator{late_probes, selection, current, goal};
  // Search from two starting points, because the fitted tails need thresholds of their own to be
  // compared fairly.
  std::array best{evaluator.evaluate(fit_tails(late_probes, selection, current)),
                  evaluator.evaluate(current)};
  std::mt19937_64 random{goal.seed};
  for (int round = 0; round < rounds; ++round) {
    progress(std::format("searching, round {} of {}", round + 1, rounds));
    std::vector<Candidate> candidates;
    candidates.reserve(candidates_per_round);
    for (std::size_t i = 0; i < candidates_per_round; ++i) {
      candidates.push_back({vary(best[i % 2].parameters, std::pow(0.8, round), random)});
    }
    // Also try each parameter at its current value, to undo changes that made no difference.
    for (const ParameterSpec& spec : trace::parameter_specs()) {
      for (const Candidate& parent : best) {
        spec.set(candidates.emplace_back(parent.parameters).parameters, spec.get(current));
      }
    }
    parallel_for(candidates.size(), [&](std::size_t i) {
      candidates[i] = evaluator.evaluate(candidates[i].parameters, best[i % 2]);
    });
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (candidates[i].cost < best[i % 2].cost) best[i % 2] = candidates[i];
    }
  }
  const Candidate& found = std::ranges::min(best[0], best[1], {}, &Candidate::cost);
  return std::isinf(found.cost.more_misses) ? current : found.parameters;
}

std::vector<Score> trade_off(const LateProbeLog& late_probes, const RecordingWeights& selection,
                             const Parameters& parameters) {
  constexpr int steps_each_way = 10;
  Parameters earliest = parameters;
  earliest.cut_risk = earliest.peak_margin = 0;
  earliest.floor =
      std::min(parameters.floor, std::max(4 * models::late_after, late_probes.complete_from()));
  Parameters latest = parameters;
  latest.cut_risk = 1;
  latest.floor = late_probes.longest_deadline();

  std::vector<Score> curve(2 * steps_each_way + 1);
  parallel_for(curve.size(), [&](std::size_t i) {
    const double way = static_cast<double>(i) / steps_each_way - 1;
    Parameters varied = parameters;
    for (const ParameterSpec& spec : trace::parameter_specs()) {
      const double end = spec.get(way < 0 ? earliest : latest);
      spec.set(varied, std::lerp(spec.get(parameters), end, std::abs(way)));
    }
    curve[i] = late_probes.score(varied, selection);
  });
  return curve;
}

}  // namespace precog::tune
