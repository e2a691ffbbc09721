#include "models/reported_faults.h"

#include <algorithm>

namespace precog::models {
namespace {

using Kind = ConnectionStatus::Kind;

Verdict failed_save() {
  return cut({Scope::writes}, "save_failed",
             "the server refuses writes since a save failed (MISCONF)");
}

Verdict loading(const Info& info) {
  Verdict verdict = cut(all_calls, "loading", "the server is loading its data (LOADING)");
  if (info.is(InfoField::loading_eta_seconds)) {
    verdict.ends_in = 1s * std::min<std::int64_t>(*info[InfoField::loading_eta_seconds], 86'400);
  }
  return verdict;
}

// Infers from INFO what a write probe would find. It need not cover memory, which the exhaustion
// forecaster does, or a failed save, which shows in the reply to PING.
WriteProbeResult infer_writes(const ServerReadings& readings) {
  const Info& info = readings.info;
  if (info.is(InfoField::is_replica)) return WriteProbeResult::unavailable;
  if (info.is(InfoField::writes_paused)) return WriteProbeResult::paused;
  const auto good = info[InfoField::good_replicas];
  const bool too_few = good && *good < std::max<std::int64_t>(readings.settings.min_replicas, 1);
  return too_few ? WriteProbeResult::too_few_replicas : WriteProbeResult::unavailable;
}

}  // namespace

bool server_replied(Kind kind) { return kind >= Kind::serving && kind <= Kind::full; }
bool is_serving(Kind kind) { return kind == Kind::serving || kind == Kind::save_failed; }

Assessment ReportedFaults::assess_connection(const Info& info) const {
  switch (status_.kind) {
    case Kind::none: return blind("unreached", "no answer yet");
    case Kind::serving: return std::nullopt;
    case Kind::loading: return loading(info);
    case Kind::busy: return cut(all_calls, "busy", "a script or module holds the server (BUSY)");
    case Kind::primary_down:
      return cut(all_calls, "primary_down",
                 "the replica serves nothing without its primary (MASTERDOWN)");
    case Kind::save_failed: return failed_save();
    case Kind::full: return cut({Scope::connects}, "connections", status_.detail);
    case Kind::refused:
    case Kind::unreachable:
      if (ever_reached_) return cut(all_calls, "down", "cannot connect: " + status_.detail);
      return blind("unreached", "never reached: " + status_.detail);
    case Kind::dropped: return blind("dropped", status_.detail);
    case Kind::auth: return blind("auth", status_.detail);
    case Kind::denied: return blind("denied", status_.detail);
    case Kind::dns: return blind("dns", status_.detail);
    case Kind::tls: return blind("tls", status_.detail);
    case Kind::protocol: return blind("protocol", status_.detail);
    case Kind::local: break;
  }
  return blind("agent_trouble", "the agent cannot connect: " + status_.detail);
}

Assessment ReportedFaults::assess_writes(const ServerReadings& readings) const {
  switch (write_probe_ == WriteProbeResult::unavailable ? infer_writes(readings) : write_probe_) {
    case WriteProbeResult::paused:
      return cut({Scope::writes}, "write_pause", "the server answers reads and holds writes back");
    case WriteProbeResult::out_of_memory:
      return cut({Scope::growth}, "memory", "the server refuses writes that add memory (OOM)");
    case WriteProbeResult::save_failed: return failed_save();
    case WriteProbeResult::too_few_replicas:
      return cut({Scope::writes}, "too_few_replicas",
                 "the server refuses writes for want of good replicas (NOREPLICAS)");
    case WriteProbeResult::unavailable:
    case WriteProbeResult::accepted: break;
  }
  return std::nullopt;
}

}  // namespace precog::models
