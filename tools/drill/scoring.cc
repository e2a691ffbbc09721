#include "tools/drill/scoring.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/numbers.h"
#include "tools/drill/fallback_server.h"

namespace precog::drill {
namespace {

// A round trip on loopback takes a tenth of this. The margin keeps scheduling jitter out of the
// sum.
constexpr Duration healthy_round_trip = 1ms;
constexpr Duration noticeable_wait = 10ms;

double rounded_ms(Duration duration) { return std::round(to_milliseconds(duration) * 10) / 10; }

template <typename Test>
double count(const TrialHistory& history, Test test) {
  return static_cast<double>(std::ranges::count_if(history.records, test));
}

// The next probe of the call's kind shows when, and how, the shard would have answered.
bool would_have_answered(const Call& call, const std::vector<Probe>& probes) {
  const auto next =
      std::find_if(std::ranges::lower_bound(probes, call.due, {}, &Probe::finished), probes.end(),
                   [&](const Probe& probe) { return probe.kind == probe_for(call.kind); });
  return next != probes.end() && next->answered && next->finished <= call.due + deadline;
}

void score_diversions(const TrialHistory& history, ScenarioResult& result) {
  const auto needless = [&](const CallRecord& record) {
    return record.diverted && would_have_answered(record.call, history.probes);
  };
  result.set_needless(count(history, needless));
  result.set_needless_outside_faults(count(history, [&](const CallRecord& record) {
    // A call that was due just before a fault may have been caught by it.
    const auto meets = [&](const Interval& fault) {
      return record.call.due < fault.to && *record.diverted >= fault.from;
    };
    return needless(record) && std::ranges::none_of(history.faults, meets);
  }));
  if (!history.overload) return;

  // An overloaded shard answers probes in time only because calls were diverted, so probes alone
  // cannot decide this. Diversions up to the excess over capacity count as needed.
  const Interval during = history.overload->during;
  const double capacity = history.overload->capacity * to_seconds(during.to - during.from);
  const auto count_during = [&](auto test) {
    return count(history,
                 [&](const CallRecord& r) { return during.contains(r.call.due) && test(r); });
  };
  const double excess = count_during([](const CallRecord&) { return true; }) - capacity;
  const double diverted = count_during([](const CallRecord& r) { return r.diverted.has_value(); });
  const double suspect = count_during(needless);
  result.set_needless(result.needless() - suspect +
                      std::clamp(std::round(diverted - excess), 0.0, suspect));
  result.set_capacity_rps(std::round(history.overload->capacity));
  result.set_capacity_share(rounded(count_during([](const CallRecord& r) {
                                      return r.answered_by == Responder::shard && !r.bad();
                                    }) /
                                    capacity));
}

// When calls were first diverted during the fault, or, if all calls of some kind were being
// diverted already, when that began.
std::optional<Duration> first_reaction(const TrialHistory& history, Interval fault) {
  std::map<CallKind, Duration> diverted_since;
  std::optional<Duration> first;
  for (const CallRecord& record : history.records) {
    if (record.call.due >= fault.to) break;
    if (!record.diverted) {
      diverted_since.erase(record.call.kind);
      continue;
    }
    Duration& since = diverted_since.try_emplace(record.call.kind, Duration::max()).first->second;
    since = std::min(since, *record.diverted);
    if (*record.diverted >= fault.from) first = std::min(first.value_or(since), since);
  }
  return first;
}

// From the end of the fault to the first period, as long as the deadline, in which the shard served
// every call in time.
Duration recovery_time(const TrialHistory& history, Interval fault) {
  Duration healthy_since = fault.to;
  for (const CallRecord& record : history.records) {
    if (record.call.due > healthy_since + deadline) break;
    if (record.bad() || record.diverted) healthy_since = std::max(healthy_since, record.call.due);
  }
  return healthy_since - fault.to;
}

void score_faults(const TrialHistory& history, ScenarioResult& result) {
  std::vector<double> reactions;
  std::vector<double> recoveries;
  for (const Interval& fault : history.faults) {
    auto& entry = *result.mutable_story()->add_faults();
    entry.set_from_ms(rounded_ms(fault.from));
    entry.set_to_ms(rounded_ms(fault.to));
    if (const auto reaction = first_reaction(history, fault)) {
      entry.set_reaction_ms(reactions.emplace_back(rounded_ms(*reaction - fault.from)));
    }
    recoveries.push_back(rounded_ms(recovery_time(history, fault)));
  }
  if (!reactions.empty()) result.set_reaction_ms(rounded(median(reactions)));
  if (!recoveries.empty()) result.set_recovery_ms(rounded(median(recoveries)));
}

void score_verdicts(const TrialHistory& history, ScenarioResult& result) {
  if (history.verdicts.empty()) return;
  result.set_cuts(0);
  result.set_warnings(0);
  State before = State::ok;
  for (const auto& [at, verdict] : history.verdicts) {
    auto& entry = *result.mutable_story()->add_verdicts();
    entry.set_at_ms(rounded_ms(at));
    entry.set_state(std::string{name(verdict.state)});
    for (const auto scope : names(verdict.scopes)) entry.add_scopes(std::string{scope});
    entry.set_cause(verdict.cause);
    entry.set_evidence(verdict.evidence);

    if (std::exchange(before, verdict.state) == verdict.state) continue;
    if (verdict.state == State::cut) result.set_cuts(result.cuts() + 1);
    if (verdict.state == State::warn) result.set_warnings(result.warnings() + 1);
  }
}

// A warning or a cut counts as early only if it was still in force when the fault began.
void time_warning_and_cut(const TrialHistory& history, Interval fault, ScenarioResult& result) {
  for (const auto& [at, verdict] : history.verdicts) {
    const bool early = at < fault.from;
    const double ms = rounded_ms(at - fault.from);
    if (verdict.state == State::cut) {
      if (at < fault.to && !result.has_cut_ms()) result.set_cut_ms(ms);
    } else if (early) {
      result.clear_cut_ms();
      if (!result.has_warned_ms()) result.set_warned_ms(ms);
      if (verdict.state != State::warn) result.clear_warned_ms();
    }
  }
}

void count_calls_by_step(const TrialHistory& history, Story& story) {
  const int steps = static_cast<int>((history.length + story_step - 1us) / story_step);
  for (auto* counts : {story.mutable_prompt(), story.mutable_rerouted(), story.mutable_slow(),
                       story.mutable_bad()}) {
    counts->Resize(steps, 0);
  }
  for (const CallRecord& record : history.records) {
    auto* counts =
        record.answered_by == Responder::shard ? story.mutable_prompt() : story.mutable_rerouted();
    if (wasted_wait(record) > noticeable_wait) counts = story.mutable_slow();
    if (record.bad()) counts = story.mutable_bad();
    ++counts->at(static_cast<int>(record.call.due / story_step));
  }
}

// A failed call counts as the deadline at least, so that failing fast does not improve the figure.
Duration latency_p999(const TrialHistory& history) {
  std::vector<Duration> latencies;
  latencies.reserve(history.records.size());
  for (const CallRecord& record : history.records) {
    latencies.push_back(record.bad() ? std::max(record.latency, deadline) : record.latency);
  }
  return latencies.empty() ? Duration{} : quantile(latencies, 0.999);
}

double peak_per_second(const std::vector<Duration>& arrivals) {
  std::ptrdiff_t peak = 0;
  for (auto first = arrivals.begin(); first != arrivals.end(); ++first) {
    peak = std::max(peak, std::lower_bound(first, arrivals.end(), *first + story_step) - first);
  }
  return std::round(static_cast<double>(peak) / to_seconds(story_step));
}

}  // namespace

Duration wasted_wait(const CallRecord& record) {
  Duration work = runs_script(record.call.kind) ? script_time : Duration{};
  if (record.answered_by == Responder::fallback)
    work = FallbackServer::service_time(record.call.kind);
  return std::max<Duration>(record.latency - work - healthy_round_trip, {});
}

ScenarioResult score(const TrialHistory& history) {
  ScenarioResult result;
  result.set_sent(static_cast<double>(history.records.size()));
  result.set_bad(count(history, &CallRecord::bad));
  result.set_timeouts(count(history, &CallRecord::timed_out));
  result.set_errors(count(history, &CallRecord::got_error));
  Duration wasted{};
  for (const CallRecord& record : history.records) wasted += wasted_wait(record);
  result.set_wasted_wait_ms(rounded_ms(wasted));
  result.set_p999_ms(rounded_ms(latency_p999(history)));
  result.set_peak_fallback_rps(peak_per_second(history.fallback_arrivals));
  score_diversions(history, result);
  score_faults(history, result);
  score_verdicts(history, result);
  if (!history.faults.empty()) time_warning_and_cut(history, history.faults.front(), result);
  count_calls_by_step(history, *result.mutable_story());
  return result;
}

ScenarioResult summarise(std::span<const ScenarioResult> repeats) {
  ScenarioResult summary = repeats.front();
  summary.set_repeats(repeats.size());
  if (repeats.size() == 1) return summary;
  const auto& access = *ScenarioResult::GetReflection();
  for (int index = 0; index < ScenarioResult::descriptor()->field_count(); ++index) {
    const auto* field = ScenarioResult::descriptor()->field(index);
    if (field->type() != google::protobuf::FieldDescriptor::TYPE_DOUBLE) continue;
    std::vector<double> values;
    for (const ScenarioResult& repeat : repeats) {
      if (access.HasField(repeat, field)) values.push_back(access.GetDouble(repeat, field));
    }
    if (values.empty()) continue;
    access.SetDouble(&summary, field, rounded(median(values)));
    access.SetDouble(summary.mutable_lowest(), field, std::ranges::min(values));
    access.SetDouble(summary.mutable_highest(), field, std::ranges::max(values));
  }
  return summary;
}

}  // namespace precog::drill
