#include "tests/simulation/agent.h"

#include <list>

#include "agent/relay/verdict_merger.h"
#include "agent/serving/overrides.h"
#include "agent/serving/verdict_cache.h"
#include "subscription/upstream_supervisor.h"
#include "tests/simulation/network.h"
#include "tests/simulation/sampler.h"

namespace precog::simulation {

// One run of the agent, from its start until it is killed.
class Agent::Process final : private UpstreamSupervisor::Owner {
 public:
  explicit Process(Agent& agent)
      : agent_{agent},
        env_{agent.env_},
        id_{env_.rng.next() | 1},
        merger_{id_},
        transport_{env_, agent.checker_, agent.machine_, agent.upstreams_},
        supervisor_{transport_, *this, id_, env_.rng.seed()},
        ready_at_{env_.now + longest_relay_start} {
    agent.checker_.started(agent.machine_);
    std::uint64_t epoch = (env_.now + agent.machine_.clock_error).time_since_epoch().count();
    for (const SimulatedServer& server : env_.servers) {
      if (server.host != agent.machine_.index) continue;
      samplers_.emplace_back(env_, server, epoch++, [this](const Verdict& verdict) {
        agent_.checker_.decided_verdict(agent_.machine_, verdict);
        merger_.apply_own({.verdicts = {verdict}}, env_.now);
        publish_changes();
      });
    }
  }

  void advance() {
    const Instant now = env_.now;
    for (Sampler& sampler : samplers_) sampler.advance();
    for (bool more = true; more;) {
      auto event = transport_.next(supervisor_.next_due());
      more = event.has_value();
      if (event) supervisor_.handle(*std::move(event), now);
      supervisor_.advance(now);
    }
    if (now >= merger_.next_due()) publish_changes();
    if (now >= merger_.detector().next_tick()) probe();
    if (now >= overrides_.next_due().value_or(Instant::max())) publish_overrides();
    if (now < ready_at_) return;
    for (Stream* stream : subscribers()) stream->serve(cache_, id_);
  }

  void drain(const SimulatedServer& server, Duration length) {
    if (overrides_.shards_called(server.name).empty()) return;
    agent_.checker_.drained(agent_.machine_, server, env_.now + length);
    overrides_.drain(server.name, length, "the operator", env_.now);
    publish_overrides();
  }

  void suspend(Duration length) {
    overrides_.suspend(length, env_.now);
    publish_overrides();
  }

 private:
  struct Probe {
    std::optional<Instant> sent_at;  // A tick after it was requested, as it must first connect.
  };

  bool is_nearby(const Endpoint& /*upstream*/) override { return false; }

  void on_event(UpstreamEvent event) override {
    if (event.kind == UpstreamEvent::Kind::all_tried) ready_at_ = event.at;
    merger_.apply(event);
    publish_changes();
  }

  void on_contact(bool nearby, Instant at) override {
    merger_.detector().record_contact(nearby, at);
  }

  // A probe that meets a broken path is lost for good, which is the worst that TCP could do.
  void probe() {
    std::vector<agent::ShardProbeResult> outcomes;
    for (std::size_t index = 0; index < shard_count; ++index) {
      auto& probe = probes_[index];
      const SimulatedServer& server = env_.servers[index];
      if (!probe) continue;
      if (!reaches(server) || !merger_.detector().is_probing(server.name)) {
        probe.reset();
      } else if (env_.now < server.down_until) {
        outcomes.push_back({server.name, agent::ProbeResult::failure});
        probe.reset();
      } else if (!probe->sent_at) {
        probe->sent_at = env_.now;
      } else if (server.served_at > *probe->sent_at) {
        outcomes.push_back({server.name, agent::ProbeResult::reply});
        probe.reset();
      }
    }
    for (const auto& request : merger_.detector().tick(outcomes, env_.now)) {
      const std::size_t index = env_.index_of(request.shard);
      probes_[index] = reaches(env_.servers[index]) ? std::optional{Probe{}} : std::nullopt;
    }
    publish_changes();
  }

  bool reaches(const SimulatedServer& server) {
    const Machine& machine = agent_.machine_;
    return !machine.firewalled && env_.connects(machine, env_.machines[server.host]);
  }

  void publish_changes() {
    const auto changes = merger_.take_changes(env_.now);
    for (const Verdict& verdict : changes.verdicts) {
      agent_.checker_.relayed(agent_.machine_, verdict);
      post(overrides_.accept(verdict, env_.now));
    }
    for (const auto& shard : changes.withdrawn) {
      agent_.checker_.withdrawn(agent_.machine_, shard);
      if (overrides_.withdraw(shard)) mark_changed(cache_.remove(shard));
    }
  }

  void publish_overrides() {
    const auto changes = overrides_.take_changes(env_.now);
    for (const Verdict& verdict : changes.verdicts) post(verdict);
    for (const auto& shard : changes.withdrawn) mark_changed(cache_.remove(shard));
  }

  void post(const Verdict& verdict) { mark_changed(cache_.post(verdict, env_.now)); }

  void mark_changed(const std::vector<std::string>& names) {
    for (Stream* stream : subscribers()) stream->mark_changed(names);
  }

  const std::vector<Stream*>& subscribers() const { return env_.streams[agent_.machine_.index]; }

  Agent& agent_;
  Environment& env_;
  const std::uint64_t id_;
  agent::VerdictMerger merger_;
  agent::Overrides overrides_;
  agent::VerdictCache cache_;
  std::list<Sampler> samplers_;
  SimulatedTransport transport_;
  UpstreamSupervisor supervisor_;
  Instant ready_at_;
  std::array<std::optional<Probe>, shard_count> probes_;
};

Agent::Agent(Environment& env, Checker& checker, const Machine& machine)
    : env_{env}, checker_{checker}, machine_{machine} {}

Agent::~Agent() = default;

void Agent::advance() {
  if (!env_.runs(machine_)) return;
  if (!process_) process_ = std::make_unique<Process>(*this);
  process_->advance();
}

void Agent::kill(bool noticed) {
  for (Stream* stream : env_.streams[machine_.index]) stream->sever(noticed);
  process_.reset();
}

void Agent::drain(const SimulatedServer& server, Duration length) {
  if (process_ && env_.runs(machine_)) process_->drain(server, length);
}

void Agent::suspend(Duration length) {
  if (process_ && env_.runs(machine_)) process_->suspend(length);
}

}  // namespace precog::simulation
