#include "tools/drill/threshold_model.h"

namespace precog::drill {
namespace {

using models::InfoField;

Verdict cut(Scopes scopes, const char* cause, bool forecast = false) {
  return {.state = State::cut,
          .scopes = scopes,
          .fraction = 1,
          .cause = cause,
          .forecast = forecast,
          .risk = 1};
}

bool can_evict(const models::Info& info) {
  const auto policy = static_cast<models::Eviction>(info[InfoField::eviction].value_or(0));
  return policy == models::Eviction::all_keys ||
         (policy == models::Eviction::expiring_keys && info.is(InfoField::expiring_keys));
}

}  // namespace

void ThresholdModel::observe(Instant now, const models::Sample& sample) {
  if (const auto* pending = std::get_if<models::ProbePending>(&sample)) {
    stalled_ = pending->age >= probe_timeout_;
    stalls_at_ = stalled_ ? std::nullopt : std::optional{now + probe_timeout_ - pending->age};
  }
  const auto* status = std::get_if<models::ConnectionStatus>(&sample);
  if (status != nullptr) connection_ = status->kind;
  if (status != nullptr || std::holds_alternative<models::ProbeReply>(sample)) {
    stalled_ = false;
    stalls_at_.reset();
  }
  if (const auto* writes = std::get_if<models::WriteProbeResult>(&sample)) writes_ = *writes;
  if (const auto* info = std::get_if<models::Info>(&sample)) info_ = *info;
  verdict_ = decide();
}

void ThresholdModel::wake() {
  stalled_ = true;
  stalls_at_.reset();
  verdict_ = decide();
}

Verdict ThresholdModel::decide() const {
  const Scopes everything{Scope::reads, Scope::writes};
  switch (connection_) {
    using enum models::ConnectionStatus::Kind;
    case serving:
    case save_failed:
    case full: break;
    case loading:
    case busy:
    case primary_down:
    case refused:
    case unreachable:
    case dropped: return cut(everything, "down");
    default: return {};
  }
  if (stalled_) return cut(everything, "stall");
  if (writes_ == models::WriteProbeResult::out_of_memory) return cut({Scope::growth}, "memory");
  if (writes_ != models::WriteProbeResult::accepted &&
      writes_ != models::WriteProbeResult::unavailable) {
    return cut({Scope::writes}, "writes_refused");
  }

  const auto reached = [&](InfoField used, InfoField limit, int percent) {
    return info_.is(limit) && 100 * info_.or_zero(used) >= percent * info_.or_zero(limit);
  };
  if (reached(InfoField::clients, InfoField::max_clients, limit_percent_)) {
    return cut({Scope::connects}, "connections",
               !reached(InfoField::clients, InfoField::max_clients, 100));
  }
  if (!can_evict(info_) && reached(InfoField::used_memory, InfoField::max_memory, limit_percent_)) {
    return cut({Scope::growth}, "memory", true);
  }
  return {.state = State::ok};
}

}  // namespace precog::drill
