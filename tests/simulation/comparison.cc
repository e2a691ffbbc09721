#include "tests/simulation/comparison.h"

#include <format>

namespace precog::simulation {
namespace {

constexpr Duration wrong_cut_limit = 2s;
constexpr Duration wrong_ok_limit = 5s;
// A cut that lifts for less than this counts as one cut.
constexpr Duration pause_in_cut = 500ms;

constexpr Duration long_fault = 5500ms;
constexpr std::array refusals{
    Refusal::busy,          Refusal::write_pause,      Refusal::save_failed,
    Refusal::out_of_memory, Refusal::too_few_replicas, Refusal::full,
    Refusal::cluster_down,  Refusal::not_accepting};
constexpr std::size_t server_faults = refusals.size() + 2;

// The faults after those of the server.
enum Fault : std::uint8_t {
  agent_hangs = server_faults,
  agent_dies,
  relay_loses_path,
  sidecar_loses_path,
  sidecar_path_slow,
  sidecar_misled,
  others_add_load,
};

}  // namespace

Comparison::Comparison(std::uint64_t seed, EventCounts& counts)
    : env_{seed}, counts_{counts}, seed_{seed} {
  env_.loses_connections = false;
  server_.may_look_unwell = true;
  const auto& machines = env_.machines;
  for (const std::size_t index : {0UZ, 1UZ, host_count})
    agents_.emplace_back(env_, checker_, machines[index]);
  Agent& relay = agents_.back();
  relay.add_upstream(agents_[0]);
  relay.add_upstream(agents_[1]);
  guarded_.emplace(env_, checker_, servers_, machines[machine_count - 2],
                   std::vector{&relay.machine()}, 2);
  twin_.emplace(env_, checker_, servers_, machines[machine_count - 1],
                std::vector<const Machine*>{}, 2);

  usual_call_ = {.parameters = {.intent = {.scope = all_scopes[seed % all_scopes.size()],
                                           .sheddable = env_.rng.one_in(5)},
                                .has_external_fallback = env_.rng.one_in(2)},
                 .may_probe = env_.rng.one_in(2)};
  call_gap_ = std::array<Duration, 3>{20ms, 200ms, 2600ms}[seed % 3];
  log(std::format("the caller makes only {}, {} ms apart",
                  name(usual_call_.parameters.intent.scope), call_gap_ / 1ms));
}

void Comparison::run() {
  advance(1s);
  // The load stays, so it comes last.
  const std::array<std::size_t, 5> faults{
      seed_ % server_faults, seed_ / 2 % 2 == 0 ? relay_loses_path : sidecar_loses_path,
      sidecar_misled, env_.rng.one_in(2) ? agent_hangs : agent_dies,
      seed_ / 4 % 2 == 0 ? sidecar_path_slow : others_add_load};
  for (const std::size_t fault : faults) {
    inject(fault, env_.now + long_fault);
    advance(long_fault + 1s);
  }
}

void Comparison::inject(std::size_t kind, Instant until) {
  Machine& host = env_.machines[server_.host];
  switch (kind) {
    case refusals.size():
      log("the server stalls");
      server_.stalled_until = until;
      break;
    case refusals.size() + 1:
      log("the server is down");
      server_.down_until = until;
      break;
    case agent_hangs:
    case agent_dies:
      log("the sidecar hangs or dies during a stall");
      server_.stalled_until = env_.now + 400ms;
      advance(300ms);
      (kind == agent_hangs ? host.paused_until : host.dead_until) = until;
      if (kind == agent_dies) agents_.front().kill(env_.rng.one_in(2));
      break;
    case relay_loses_path:
      log("the relay loses its path to the host");
      env_.path(agents_.back().machine(), host).down_until = until;
      break;
    case sidecar_loses_path:
    case sidecar_path_slow:
      server_.probe_lag = kind == sidecar_loses_path ? long_fault : env_.rng.between(230ms, 300ms);
      server_.probe_lag_until = until;
      log(std::format("the sidecar's probes are delayed by {} ms", server_.probe_lag / 1ms));
      break;
    case sidecar_misled: mislead_sidecar(until); break;
    case others_add_load: add_load(); break;
    default:
      log(std::format("the server refuses calls in way {}", kind));
      server_.refusal = refusals.at(kind);
      server_.refuses_until = server_.seems_to_refuse_until = until;
  }
}

// The sidecar alone meets a refusal of the caller's kind of call.
void Comparison::mislead_sidecar(Instant until) {
  constexpr std::array of_scope{Refusal::busy, Refusal::write_pause, Refusal::out_of_memory,
                                Refusal::full};
  log("the sidecar alone is refused");
  server_.refusal = of_scope[std::to_underlying(usual_call_.parameters.intent.scope)];
  server_.seems_to_refuse_until = until;
}

// Clients that ignore precog overload the server, and then keep it busy.
void Comparison::add_load() {
  const Duration lasting = env_.rng.between(50ms, 120ms);
  log(std::format("others make calls wait 300 ms, and then {} ms", lasting / 1ms));
  for (; server_.queue_wait < 300ms; server_.queue_wait += 10ms) {
    excused_at_ = env_.now;
    advance(20ms);
  }
  advance(1s);
  server_.queue_wait = lasting;
}

void Comparison::log(const std::string& fault) {
  fault_log_ += std::format("{} ms: {}\n", (env_.now - Environment::start) / 1ms, fault);
}

void Comparison::advance(Duration length) {
  for (const Instant end = env_.now + length; env_.now < end;) {
    env_.advance();
    servers_.advance();
    for (Agent& agent : agents_) agent.advance();
    guarded_->advance();
    twin_->advance();
    try_new_client();

    if (guarded_->verdict(0).cuts(usual_call_.parameters.intent.scope) &&
        env_.now - std::exchange(last_cut_at_, env_.now) > pause_in_cut) {
      excused_at_ = env_.now;
    }
    if (!servers_.serves_in_time(0, usual_call_.parameters.intent.scope)) excused_at_ = env_.now;
    if (env_.now >= next_call_) begin_calls();
    for (; !pairs_.empty() && pairs_.front().guarded->result && pairs_.front().twin->result;
         pairs_.pop_front()) {
      compare(pairs_.front());
    }
  }
}

void Comparison::begin_calls() {
  next_call_ = env_.now + call_gap_;
  pairs_.emplace_back(guarded_->begin_call(usual_call_), twin_->begin_call(usual_call_));
}

void Comparison::compare(const CallPair& pair) {
  const auto is_served = [](const CheckedCall& call) {
    return call.result->answered() && call.result->source == Result::Source::primary;
  };
  if (!is_served(*pair.twin)) return;
  const Instant began = pair.guarded->parameters.budget.began;
  const bool is_excused = began < excused_at_ + wrong_cut_limit;
  if (!is_served(*pair.guarded)) {
    ++counts_["calls that only the twin had served"];
    // Nothing that a caller can try says anything of a fault that is still to come.
    checker_.require(is_excused || guarded_->verdict(0).forecast,
                     "a wrong cut is overruled within two seconds", guarded_->machine(), 0);
  } else if (const Verdict verdict = guarded_->verdict(0);
             !is_excused && verdict.cuts(usual_call_.parameters.intent.scope)) {
    ++counts_[std::format("calls served against a {} cut",
                          verdict.is_whole_cut() ? "whole" : "partial")];
    ++counts_[std::format("{} served against a cut", name(usual_call_.parameters.intent.scope))];
  }
}

void Comparison::try_new_client() {
  const bool is_served = std::ranges::all_of(
      all_scopes, [&](Scope scope) { return servers_.serves_in_time(0, scope); });
  if (!is_served) ++counts_["steps in which a new client was refused"];
  if (is_served || guarded_->verdict(0).state != State::ok) new_client_agreed_at_ = env_.now;
  checker_.require(env_.now < new_client_agreed_at_ + wrong_ok_limit,
                   "a shard that is ok serves a new client", guarded_->machine(), 0);
}

}  // namespace precog::simulation
