#include "trace/learned_state_codec.h"

#include <algorithm>
#include <utility>

#include "trace/model_file.h"
#include "trace/record_framing.h"

namespace precog::trace {
namespace {

using models::StallHistory;
using WireState = stored::Memory;

static_assert(StallHistory::buckets == 96, "stored histories need converting to the new ages");

Duration positive(std::int64_t microseconds) {
  check_intact(microseconds > 0);
  return duration_from(microseconds);
}

void copy_counts(const google::protobuf::RepeatedField<float>& from,
                 std::array<float, StallHistory::buckets>& to) {
  check_intact(from.size() == StallHistory::buckets && std::ranges::all_of(from, [](float count) {
                 return count >= 0 && std::isfinite(count);
               }));
  std::ranges::copy(from, to.begin());
}

}  // namespace

WireState encode(const models::LearnedState& state, Duration shift) {
  WireState wire;
  if (state.taken_at) wire.set_taken_at_us(to_microseconds(*state.taken_at + shift));
  for (const auto& [kind, name] : stall_kinds) {
    const auto& history = state.stalls[std::to_underlying(kind)];
    if (history.as_of == Instant{}) continue;
    auto& out = *wire.add_histories();
    out.set_kind(name);
    out.mutable_reached()->Assign(history.reached.begin(), history.reached.end());
    out.mutable_outlasted()->Assign(history.outlasted.begin(), history.outlasted.end());
    out.set_harmless_peak_us(history.harmless_peak.count());
    out.set_updated_at_us(to_microseconds(history.as_of + shift));
  }
  for (const auto& [began, length] : state.periodic.stalls) {
    auto& out = *wire.add_long_stalls();
    out.set_began_at_us(to_microseconds(began + shift));
    out.set_length_us(length.count());
  }
  for (const auto& [next, period, misses] : state.periodic.recurrences) {
    auto& out = *wire.add_rhythms();
    out.set_due_at_us(to_microseconds(next.due + shift));
    out.set_slack_us(next.slack.count());
    out.set_length_us(next.length.count());
    out.set_period_us(period.count());
    out.set_misses(misses);
  }
  return wire;
}

models::LearnedState decode(const WireState& wire, Duration shift) {
  models::LearnedState state;
  if (wire.has_taken_at_us()) state.taken_at = instant_from(wire.taken_at_us()) + shift;
  for (const auto& in : wire.histories()) {
    const auto* known = std::ranges::find(stall_kinds, in.kind(), &NamedKind::name);
    if (known == stall_kinds.end()) continue;
    auto& [reached, outlasted, peak, as_of] = state.stalls[std::to_underlying(known->kind)];
    copy_counts(in.reached(), reached);
    copy_counts(in.outlasted(), outlasted);
    peak = duration_from(in.harmless_peak_us());
    as_of = instant_from(in.updated_at_us()) + shift;
  }
  for (const auto& in : wire.long_stalls()) {
    state.periodic.stalls.push_back(
        {instant_from(in.began_at_us()) + shift, positive(in.length_us())});
  }
  for (const auto& in : wire.rhythms()) {
    check_intact(in.misses() < 100);
    state.periodic.recurrences.push_back({.next = {.due = instant_from(in.due_at_us()) + shift,
                                                   .slack = positive(in.slack_us()),
                                                   .length = positive(in.length_us())},
                                          .period = positive(in.period_us()),
                                          .misses = static_cast<int>(in.misses())});
  }
  return state;
}

}  // namespace precog::trace
