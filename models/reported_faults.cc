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
  if (info.is(Field::loading_eta_seconds)) {
    verdict.ends_in = 1s * std::min<std::int64_t>(*info[Field::loading_eta_seconds], 86'400);
  }
  return verdict;
}

// Memory is left to the forecaster, and a failed save shows in the reply to PING.
WriteProbe infer_writes(const Readings& readings) {
  const Info& info = readings.info;
  if (info.is(Field::is_replica)) return WriteProbe::unavailable;
  if (info.is(Field::writes_paused)) return WriteProbe::paused;
  const auto good = info[Field::good_replicas];
  const bool too_few = good && *good < std::max<std::int64_t>(readings.settings.min_replicas, 1);
  return too_few ? WriteProbe::too_few_replicas : WriteProbe::unavailable;
}

}  // namespace

bool is_reply(Kind kind) { return kind >= Kind::serving && kind <= Kind::full; }
bool is_serving(Kind kind) { return kind == Kind::serving || kind == Kind::save_failed; }

Assessment judge_contact(const ConnectionStatus& contact, bool reached, const Info& info) {
  switch (contact.kind) {
    case Kind::none: return blind("unreached", "no answer yet");
    case Kind::serving: return std::nullopt;
    case Kind::loading: return loading(info);
    case Kind::busy: return cut(all_calls, "busy", "a script or module holds the server (BUSY)");
    case Kind::primary_down:
      return cut(all_calls, "primary_down",
                 "the replica serves nothing without its primary (MASTERDOWN)");
    case Kind::save_failed: return failed_save();
    case Kind::full: return cut({Scope::connects}, "connections", contact.detail);
    case Kind::refused:
    case Kind::unreachable:
      if (reached) return cut(all_calls, "down", "cannot connect: " + contact.detail);
      return blind("unreached", "never reached: " + contact.detail);
    case Kind::dropped: return blind("dropped", contact.detail);
    case Kind::auth: return blind("auth", contact.detail);
    case Kind::denied: return blind("denied", contact.detail);
    case Kind::dns: return blind("dns", contact.detail);
    case Kind::tls: return blind("tls", contact.detail);
    case Kind::protocol: return blind("protocol", contact.detail);
    case Kind::local: break;
  }
  return blind("agent_trouble", "the agent cannot connect: " + contact.detail);
}

Assessment judge_writes(WriteProbe probe, const Readings& readings) {
  switch (probe == WriteProbe::unavailable ? infer_writes(readings) : probe) {
    case WriteProbe::paused:
      return cut({Scope::writes}, "write_pause", "the server answers reads and holds writes back");
    case WriteProbe::out_of_memory:
      return cut({Scope::growth}, "memory", "the server refuses writes that add memory (OOM)");
    case WriteProbe::save_failed: return failed_save();
    case WriteProbe::too_few_replicas:
      return cut({Scope::writes}, "too_few_replicas",
                 "the server refuses writes for want of good replicas (NOREPLICAS)");
    case WriteProbe::unavailable:
    case WriteProbe::accepted: break;
  }
  return std::nullopt;
}

}  // namespace precog::models
