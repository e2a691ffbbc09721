#include "models/reported_faults.h"

#include <algorithm>
#include <format>
#include <utility>

#include "models/resources.h"

namespace precog::models {
namespace {

using Kind = ConnectionStatus::Kind;
using KeyKind = KeyProbeResult::Kind;

// A new client's buffers take 20 to 60 KB, and count against maxmemory. With less room than this
// its first write is refused, though one on an old connection may pass.
constexpr double new_client_bytes = 64 * 1024;
// Memory hovers at the limit as clients and their buffers come and go, so a little room must last
// a while before it ends the cut. Ample room ends it at once.
constexpr Duration little_room_counts_after = 3s;
constexpr double ample_room_bytes = 1024 * 1024;
// A paused writer that times out and tries again is not blocked at every reading.
constexpr Duration waiting_ends_after = 2s;
constexpr Duration waiting_counts_after = 1s;

// What is left under maxmemory, if the server would refuse writes past it instead of evicting.
std::optional<double> room_for_writes(const Info& info) {
  const auto policy = info[InfoField::eviction];
  const auto evictable = policy == std::to_underlying(Eviction::expiring_keys)
                             ? InfoField::expiring_keys
                             : InfoField::keys;
  const bool refuses = policy == std::to_underlying(Eviction::none) ||
                       (policy && info[InfoField::keys] && !info.is(evictable));
  if (!refuses || !info.is(InfoField::max_memory) || !info[InfoField::used_memory] ||
      info.is(InfoField::is_replica)) {
    return std::nullopt;
  }
  return info.or_zero(InfoField::max_memory) - info.or_zero(InfoField::used_memory) +
         info.or_zero(InfoField::memory_not_counted);
}

// A primary that is about to exit or hand over holds writes back until its replicas catch up.
Assessment stepping_down(const Info& info) {
  if (const auto left = info[InfoField::shutdown_in_ms]) {
    const std::chrono::milliseconds exit_in{std::min<std::int64_t>(*left, 86'400'000)};
    Verdict verdict = cut({Scope::writes}, "shutdown",
                          std::format("the server holds writes back, and exits once its replicas "
                                      "catch up or in {}",
                                      describe(exit_in)));
    verdict.fault_in = exit_in;
    verdict.fault_in_spread = 0ms;
    return verdict;
  }
  if (!info.is(InfoField::failing_over)) return std::nullopt;
  return cut({Scope::writes}, "failover",
             "the server holds writes back, and hands over to a replica once that catches up");
}

// For failures that may be the agent's alone.
Assessment blinded_by(const ConnectionStatus& status) {
  switch (status.kind) {
    case Kind::auth: return blind("auth", status.detail);
    case Kind::denied: return blind("denied", status.detail);
    case Kind::dns: return blind("dns", status.detail);
    case Kind::tls: return blind("tls", status.detail);
    case Kind::protocol: return blind("protocol", status.detail);
    case Kind::local: return blind("agent_trouble", "the agent cannot connect: " + status.detail);
    default: return std::nullopt;
  }
}

Verdict keys_fail(Scopes scopes, const KeyProbeResult& result) {
  return cut(scopes, "keys_fail", "PING is answered, but " + result.detail);
}

Verdict warning_of_present(std::string cause, std::string evidence) {
  Verdict verdict = warning(std::move(cause), std::move(evidence));
  verdict.forecast = false;
  return verdict;
}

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

// Infers from INFO what a write probe would find. It need not cover memory, which is always judged
// from INFO too, or a failed save, which shows in the reply to PING.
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

std::optional<double> free_slots(const Info& info) {
  return measure("connections", {.info = info}).transform([](const ResourceUsage& usage) {
    return usage.limit - usage.level;
  });
}

bool has_spare_slots(const Info& info) {
  const auto slots = free_slots(info);
  return !slots || *slots > 2;
}

void ReportedFaults::observe(Instant now, const Info& info, const Info& earlier) {
  is_precog_proxy_ = info.is(InfoField::precog_proxy);

  const double room = room_for_writes(info).value_or(ample_room_bytes);
  if (room < new_client_bytes) out_of_room_at_ = now;
  if (room >= ample_room_bytes || now - out_of_room_at_.value_or(now) > little_room_counts_after) {
    out_of_room_at_.reset();
  }

  if (info.changed(InfoField::unsaved_changes, earlier) ||
      (waiting_ && now - waiting_->last_seen > waiting_ends_after)) {
    waiting_.reset();
  }
  if (info.or_zero(InfoField::blocked_clients) > info.or_zero(InfoField::clients_with_timeout)) {
    waiting_ = Waiting{waiting_ ? waiting_->first_seen : now, now};
  }
}

Assessment ReportedFaults::assess_connection(const Info& info) const {
  // A proxy's answers follow from verdicts, so a verdict made from them would feed on itself.
  if (is_precog_proxy_) {
    return blind("precog_proxy", "this is precog's proxy; give the agent the server's own address");
  }
  if (!serving()) return assess_status(info);
  return assess_keys(info).or_else([&] { return assess_new_client(); });
}

Assessment ReportedFaults::assess_status(const Info& info) const {
  switch (status_.kind) {
    case Kind::none: return blind("unreached", "no answer yet");
    case Kind::loading: return loading(info);
    case Kind::busy: return cut(all_calls, "busy", "a script or module holds the server (BUSY)");
    case Kind::primary_down:
      return cut(all_calls, "primary_down",
                 "the replica serves nothing without its primary (MASTERDOWN)");
    case Kind::full: return cut({Scope::connects}, "connections", status_.detail);
    case Kind::refused:
    case Kind::unreachable:
      if (ever_reached_) return cut(all_calls, "down", "cannot connect: " + status_.detail);
      return blind("unreached", "never reached: " + status_.detail);
    case Kind::dropped:
      return blind("dropped", status_.detail + (ever_reached_ ? "" : "; does it expect TLS?"));
    case Kind::last_slot:
      return blind("connections", "one connection slot is free, which the agent leaves to others");
    default: return blinded_by(status_);
  }
}

Assessment ReportedFaults::assess_keys(const Info& info) const {
  const KeyKind keys = key_probe_.kind;
  // CLUSTER INFO does not say whether reads are still served, so the probe has the last word.
  const bool is_untried = keys == KeyKind::none || keys == KeyKind::denied;
  if (keys == KeyKind::cluster_down || (is_untried && info.is(InfoField::cluster_down))) {
    return cut(all_calls, "cluster_down", "the Cluster refuses every key (CLUSTERDOWN)");
  }
  if (keys == KeyKind::calls_fail) return keys_fail(all_calls, key_probe_);
  if (keys == KeyKind::reads_fail) return keys_fail({Scope::reads}, key_probe_);
  return std::nullopt;
}

Assessment ReportedFaults::assess_new_client() const {
  switch (new_client_.kind) {
    case Kind::full: return cut({Scope::connects}, "connections", new_client_.detail);
    case Kind::refused:
    case Kind::unreachable:
    case Kind::dropped:
      return cut({Scope::connects}, "not_accepting",
                 "open connections are served, but a new one is not: " + new_client_.detail);
    default: return std::nullopt;
  }
}

Assessment ReportedFaults::assess_writes(const ServerReadings& readings) const {
  const Info& info = readings.info;
  if (Assessment planned = stepping_down(info)) return planned;
  if (status_.kind == Kind::save_failed) return failed_save();
  const bool is_probed = write_probe_ != WriteProbeResult::unavailable;
  if (key_probe_.kind == KeyKind::cluster_read_only ||
      (!is_probed && info.is(InfoField::cluster_down))) {
    return cut({Scope::writes}, "cluster_down", "the Cluster refuses every write (CLUSTERDOWN)");
  }
  if (key_probe_.kind == KeyKind::writes_fail) return keys_fail({Scope::writes}, key_probe_);
  switch (is_probed ? write_probe_ : infer_writes(readings)) {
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
  // The engine forgets INFO when it stops coming, and this cut must end with it.
  if (out_of_room_at_ && room_for_writes(info)) {
    return cut({Scope::growth}, "memory", "maxmemory leaves no room for a new client's write");
  }
  if (key_probe_.kind != KeyKind::some_keys_fail) return std::nullopt;
  // A cut would turn away the keys that work, too.
  return warning_of_present("keys_fail", "for some keys, " + key_probe_.detail);
}

Assessment ReportedFaults::assess_doubt(const Info& info) const {
  if (Assessment doubt = blinded_by(new_client_)) {
    doubt->evidence = "open connections are served, but for a new one " + doubt->evidence;
    return doubt;
  }
  if (key_probe_.kind == KeyKind::never_served) {
    return blind("keys_fail", "PING is answered, but from the start " + key_probe_.detail);
  }
  if (key_probe_.kind == KeyKind::denied) return blind("denied", key_probe_.detail);
  if (!has_spare_slots(info)) {
    return warning_of_present("connections",
                              "too few connection slots are free for the agent to try one");
  }
  // A write pause is the one fault of writes that Redis's INFO does not give. Its victims show as
  // blocked clients, but so do workers that wait for a job with no timeout.
  const bool sees_pauses = write_probe_ != WriteProbeResult::unavailable ||
                           info[InfoField::writes_paused] || info[InfoField::is_replica] != 0;
  if (sees_pauses || !waiting_ ||
      waiting_->last_seen - waiting_->first_seen < waiting_counts_after) {
    return std::nullopt;
  }
  return blind("denied",
               "clients are blocked and nothing is written; without the write probe, a write pause "
               "looks like idle workers");
}

}  // namespace precog::models
