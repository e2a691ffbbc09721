#include "tests/simulation/checker.h"

#include <algorithm>

#include <format>
#include <utility>

#include "subscription/silence_detector.h"
#include "subscription/upstream_supervisor.h"

namespace precog::simulation {
namespace {

// The lease of a cut that a relay makes itself.
constexpr Duration relay_lease = 1s;
// A relay sees that a shard or a path is back by its next new connection.
constexpr Duration redial = 1200ms;

// A relay wakes this often even with no stream that could fall silent.
constexpr Duration longest_relay_sleep = 500ms;

std::size_t breaker_of(Scope scope) { return scope == Scope::reads ? 0 : 1; }

}  // namespace

void Checker::require(bool kept, const char* promise, const Machine& machine,
                      std::size_t shard) const {
  if (kept) return;
  const Verdict& held = views_[machine.index][shard].held;
  throw BrokenPromise{std::format("{}: {} on {}, where it holds {}", promise, machine.name,
                                  env_.servers[shard].name, summary(held))};
}

void Checker::decided_verdict(const Machine& sidecar, const Verdict& verdict) {
  const std::size_t shard = env_.index_of(verdict.shard);
  epoch_began_.try_emplace({shard, verdict.epoch}, env_.now);
  if (verdict.state != State::cut) return;
  view(sidecar, shard).held = verdict;
  lease(sidecar, shard, env_.now + verdict.lease);
  ++counts_[verdict.forecast ? "forecast cuts" : "detected cuts"];
  const SimulatedServer& server = env_.servers[shard];
  if (verdict.forecast || server.may_look_unwell) return;
  // It learns of the end of a fault by its next probe, once it runs.
  Instant known = std::max(server.stalled_until, server.down_until);
  if (view(sidecar, shard).cut_since) known = std::max(known, sidecar.paused_until);
  require(server.served_at <= known + 20ms, "a sidecar cuts no healthy shard", sidecar, shard);
}

void Checker::relayed(const Machine& agent, const Verdict& verdict) {
  if (verdict.cause == "host_lost" && verdict.via.size() == 1)
    check_host_lost(agent, env_.index_of(verdict.shard));
  hold(agent, verdict);
}

void Checker::check_host_lost(const Machine& relay, std::size_t shard) {
  ++counts_["cuts by a relay"];
  lease(relay, shard, env_.now + relay_lease);
  const SimulatedServer& server = env_.servers[shard];
  const Machine& host = env_.machines[server.host];
  // From where the relay stands, a host that it alone cannot reach is dead.
  Instant silent_until = std::max({server.stalled_until, server.down_until, server.frozen_until,
                                   host.isolated_until, env_.path(relay, host).down_until});
  // So is a host whose probe was lost in an outage of the relay that was too short to miss a
  // heartbeat. Of an outage that ends just after the relay's pause, only that end counts.
  const Duration seen_outage = relay.isolated_until - relay.paused_until;
  if (seen_outage > 0s && seen_outage <= upstream_silence)
    silent_until = std::max(silent_until, relay.isolated_until);
  const bool is_renewal = view(relay, shard).held.state == State::cut;
  const Instant known =
      is_renewal ? std::max({silent_until, relay.paused_until, relay.isolated_until}) + redial
                 : silent_until + deadline;
  require(!relay.firewalled && env_.now <= known, "a relay cuts no healthy shard", relay, shard);
}

void Checker::withdrawn(const Machine& agent, const std::string& shard) {
  View& seen = view(agent, env_.index_of(shard));
  seen = {.leased_until = seen.leased_until};
}

void Checker::drained(const Machine& agent, const SimulatedServer& server, Instant until) {
  lease(agent, env_.index_of(server.name), until + max_lease);
}

void Checker::sent(const Machine& agent, const Update& update) {
  for (const Verdict& verdict : update.verdicts) {
    if (verdict.state != State::cut || verdict.lease == 0s) continue;
    const std::size_t shard = env_.index_of(verdict.shard);
    require(env_.now + verdict.lease <= view(agent, shard).leased_until,
            "an agent lengthens no lease", agent, shard);
  }
}

void Checker::arrived(const Machine& reader, const Update& update, Instant silent_at) {
  const bool is_relay = reader.index < host_count + relay_count;
  const Instant idle_until =
      is_relay ? std::min(silent_at, env_.now + longest_relay_sleep) : silent_at;
  // A reader cannot notice a pause that ends before it meant to wake, and then counts the lease
  // from when it reads the update.
  const bool unseen = reader.paused_until < idle_until + SilenceDetector::pause_threshold;
  const Instant from = unseen ? std::max(env_.now, reader.paused_until) : env_.now;
  for (const Verdict& verdict : update.verdicts) {
    if (verdict.state == State::cut)
      lease(reader, env_.index_of(verdict.shard), from + verdict.lease);
  }
}

void Checker::received_verdict(const Machine& client, const Verdict& verdict) {
  View& seen = view(client, env_.index_of(verdict.shard));
  // A client remembers only the verdict that it holds.
  if (verdict.epoch == 0) seen.newest = {};
  if (verdict.cause == "lease_lapsed") ++counts_["lapsed leases"];
  seen.obeys_forecast = false;
  hold(client, verdict);
}

void Checker::decided(const Machine& client, const Admission& call) {
  const View& seen = view(client, call.shard);
  if (seen.tripped[breaker_of(call.intent.scope)]) {
    if (seen.held.state == State::ok) ++counts_["calls against an ok, by the breaker"];
    require(call.permit.action != Permit::Action::send, "no verdict overrules the breaker", client,
            call.shard);
  }
  const Reason reason = call.permit.reason;
  if (reason != Reason::none && reason != Reason::breaker) check_obedience(client, call);
}

void Checker::check_obedience(const Machine& client, const Admission& call) {
  const std::size_t shard = call.shard;
  View& seen = view(client, shard);
  const bool optional = call.intent.has_fallback || call.intent.sheddable;
  if (call.permit.reason == Reason::ramp) {
    ++counts_["calls turned away by a ramp"];
    return require(optional, "a ramp fails no call", client, shard);
  }
  require(seen.held.cuts(call.intent.scope), "only a cut in force stops a call", client, shard);
  require(env_.now < seen.leased_until, "no cut outlives its lease", client, shard);
  if (seen.held.forecast) {
    ++counts_["calls turned away by a forecast"];
    require(optional, "a forecast fails no call", client, shard);
    seen.obeys_forecast = true;
    const auto obeyed = std::ranges::count(views_[client.index], true, &View::obeys_forecast);
    require(static_cast<double>(obeyed) <= GateOptions{}.forecast_share * shard_count,
            "forecast cuts are capped", client, shard);
  } else if (!optional && call.permit.action == Permit::Action::hold) {
    ++counts_["holds"];
  } else if (!optional && call.permit.action == Permit::Action::divert && seen.cut_since &&
             !call.deposed) {
    // A held call gives up with a twentieth of its time left.
    require(env_.now >= std::min(call.due - deadline / 20, *seen.cut_since + deadline),
            "a cut that lifts within the deadline fails no call", client, shard);
  }
}

void Checker::recorded(const Machine& client, std::size_t shard, const Permit& permit,
                       Attempt attempt, bool tripped) {
  bool& known = view(client, shard).tripped[breaker_of(permit.scope)];
  const bool proved = permit.action == Permit::Action::trial &&
                      (attempt == Attempt::answered || attempt == Attempt::refused);
  known = tripped || (known && !proved);
}

void Checker::sent_call(CheckedCall& call, std::size_t server) {
  const auto before = std::exchange(call.last_sent_to, server);
  if (before && call.writes())
    ++counts_[before == server ? "writes that were retried" : "writes that were rerouted"];
}

void Checker::ran(CheckedCall& call) {
  ++call.runs;
  if (!call.writes()) return;
  const auto status = call.result ? call.result->status : Result::Status::unknown;
  if (call.result) ++counts_["writes that ran after their caller gave up"];
  require(status == Result::Status::unknown || call.parameters.intent.repeatable,
          "only a write whose outcome is unknown runs late", *call.client, call.range);
  require(status != Result::Status::not_sent, "a write that was not sent never runs", *call.client,
          call.range);
  require(call.runs == 1 || call.parameters.intent.repeatable,
          "a write is repeated only if its caller allows it", *call.client, call.range);
}

void Checker::finished(CheckedCall& call, const Result& result) {
  using Status = Result::Status;
  const auto promise = [&](bool kept, const char* what) {
    require(kept, what, *call.client, call.range);
  };
  call.result = result;
  ++counts_[std::format("calls that ended as {}, from {}", name(result.status),
                        name(result.source))];
  promise(env_.now <= std::max(call.parameters.budget.ends, call.client->paused_until) + step,
          "a call ends by its deadline");
  if (result.source == Result::Source::replica) {
    promise(result.stale && call.parameters.allow_stale && !call.writes(),
            "a replica answers only reads that allow it, and is marked stale");
  }
  if (!call.writes()) return;
  promise(result.status != Status::ok || call.runs > 0, "a write that is ok has run");
  promise(result.status != Status::not_sent || call.runs == 0,
          "a write that was not sent has not run");
  promise(result.status != Status::error || call.is_script || call.runs == 0,
          "a write that Redis refused has not run");
}

void Checker::lease(const Machine& machine, std::size_t shard, Instant until) {
  Instant& leased_until = view(machine, shard).leased_until;
  leased_until = std::max(leased_until, until);
}

void Checker::hold(const Machine& machine, const Verdict& verdict) {
  const std::size_t shard = env_.index_of(verdict.shard);
  View& seen = view(machine, shard);
  seen.held = verdict;
  seen.cut_since = verdict.cuts(Scope::reads) && verdict.is_whole_cut()
                       ? seen.cut_since.value_or(env_.now)
                       : std::optional<Instant>{};
  if (verdict.epoch == 0) return;
  if (seen.newest.epoch != 0) {
    const auto order = [&](const Verdict& of) {
      return std::pair{epoch_began_.at({shard, of.epoch}), of.sequence};
    };
    if (order(verdict) == order(seen.newest)) return;
    if (verdict.epoch != seen.newest.epoch) ++counts_["changes of epoch"];
    // Nothing tells an earlier run from a later one if the clock went back between them, and so no
    // verdict is ignored for longer than a lease.
    const bool excused =
        verdict.epoch > seen.newest.epoch || env_.now >= seen.newest_since + max_lease;
    require(order(verdict) > order(seen.newest) || excused,
            "an older verdict never replaces a newer one", machine, shard);
  }
  seen.newest = verdict;
  seen.newest_since = env_.now;
}

}  // namespace precog::simulation
