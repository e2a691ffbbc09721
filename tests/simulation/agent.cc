#include "tests/simulation/agent.h"

#include "agent/relay/verdict_merger.h"
#include "agent/serving/overrides.h"
#include "agent/serving/verdict_cache.h"
#include "tests/simulation/sampler.h"

namespace precog::simulation {
namespace {

using Kind = Streams::Event::Kind;

constexpr Duration longest_start = 1500ms;
constexpr Duration longest_silence = 3s;

}  // namespace

// One run of the agent, from its start until it is killed.
class Agent::Process {
 public:
  explicit Process(Agent& agent)
      : agent_{agent},
        stage_{agent.stage_},
        merger_{stage_.dice.roll()},
        pauses_{stage_.now},
        open_at_{stage_.now + longest_start} {
    agent.checker_.started(agent.machine_);
    for (Stream* link : agent.upstreams_) peers_.push_back({.link = link});
    std::uint64_t epoch = (stage_.now + agent.machine_.clock_error).time_since_epoch().count();
    for (const Server& server : stage_.servers) {
      if (server.host != agent.machine_.index) continue;
      samplers_.emplace_back(stage_, server, epoch++, [this](const Verdict& verdict) {
        agent_.checker_.judged(agent_.machine_, verdict);
        merger_.hear("", true, {.verdicts = {verdict}}, stage_.now);
        tell();
      });
    }
  }

  void advance() {
    const Instant now = stage_.now;
    for (Sampler& sampler : samplers_) sampler.advance();
    pauses_.wake(wake_at_, now);
    wake_at_ = now + longest_idle;
    bool settled = true;
    for (Peer& peer : peers_) {
      attend(peer);
      settled = settled && peer.settled;
      wake_at_ = std::min(wake_at_, peer.link->silent_at());
    }
    if (now >= merger_.next_due()) tell();
    if (now >= merger_.inquests().next_tick()) probe();
    if (now >= overrides_.next_due().value_or(Instant::max())) tell_overrides();
    if (!settled && now < open_at_) return;
    for (Stream& link : agent_.links_) link.serve(cache_);
  }

  void drain(const Server& server, Duration length) {
    if (overrides_.shards_called(server.name).empty()) return;
    agent_.checker_.drained(agent_.machine_, server, stage_.now + length);
    overrides_.drain(server.name, length, "the operator", stage_.now);
    tell_overrides();
  }

  void suspend(Duration length) {
    overrides_.suspend(length, stage_.now);
    tell_overrides();
  }

 private:
  struct Peer {
    Stream* link;
    bool settled = false;
    bool live = false;
    bool silent = false;
    Instant due;  // To dial, or to give up on a silence.
  };

  struct Probe {
    std::optional<Instant> sent_at;  // A tick after it was ordered, for it must first connect.
  };

  void attend(Peer& peer) {
    while (auto event = peer.link->read(pauses_)) {
      if (event->kind == Kind::update) {
        hear(peer, std::move(event->update));
      } else if (event->kind == Kind::ended || !peer.live) {
        end(peer);
      } else {
        peer.silent = true;
        peer.due = stage_.now + longest_silence;
        merger_.lose(peer.link->agent().name, {.at = stage_.now});
        tell();
      }
    }
    if (stage_.now < peer.due) return;
    peer.due = Instant::max();
    peer.silent ? end(peer) : peer.link->dial();
  }

  void hear(Peer& peer, Update update) {
    const Machine& upstream = peer.link->agent();
    peer.live = peer.settled = true;
    peer.due = Instant::max();
    if (std::exchange(peer.silent, false) || !update.is_heartbeat()) {
      merger_.hear(upstream.name, false, std::move(update), stage_.now);
      tell();
    }
    if (upstream.index < host_count) merger_.inquests().witness(false, stage_.now);
  }

  void end(Peer& peer) {
    peer.link->hang_up();
    if (peer.live) merger_.lose(peer.link->agent().name, {.at = stage_.now, .ended = true});
    peer = {
        .link = peer.link, .settled = true, .due = stage_.now + stage_.dice.between(25ms, 500ms)};
    tell();
  }

  // A probe that meets a broken path is lost for good, which is the worst that TCP could do.
  void probe() {
    std::vector<agent::ProbeOutcome> outcomes;
    for (std::size_t index = 0; index < shard_count; ++index) {
      auto& probe = probes_[index];
      const Server& server = stage_.servers[index];
      if (!probe) continue;
      if (!reaches(server) || !merger_.inquests().is_probing(server.name)) {
        probe.reset();
      } else if (stage_.now < server.down_until) {
        outcomes.push_back({server.name, agent::ProbeResult::failure});
        probe.reset();
      } else if (!probe->sent_at) {
        probe->sent_at = stage_.now;
      } else if (server.served_at > *probe->sent_at) {
        outcomes.push_back({server.name, agent::ProbeResult::reply});
        probe.reset();
      }
    }
    for (const auto& order : merger_.inquests().tick(outcomes, stage_.now)) {
      const std::size_t index = stage_.index_of(order.shard);
      probes_[index] = reaches(stage_.servers[index]) ? std::optional{Probe{}} : std::nullopt;
    }
    tell();
  }

  bool reaches(const Server& server) {
    const Machine& machine = agent_.machine_;
    return !machine.firewalled && stage_.connects(machine, stage_.machines[server.host]);
  }

  void tell() {
    const auto news = merger_.take_news(stage_.now);
    for (const Verdict& verdict : news.verdicts) {
      agent_.checker_.relayed(agent_.machine_, verdict);
      post(overrides_.accept(verdict, stage_.now));
    }
    for (const auto& shard : news.withdrawn) {
      agent_.checker_.withdrawn(agent_.machine_, shard);
      if (overrides_.withdraw(shard)) note(cache_.remove(shard));
    }
  }

  void tell_overrides() {
    const auto news = overrides_.take_news(stage_.now);
    for (const Verdict& verdict : news.verdicts) post(verdict);
    for (const auto& shard : news.withdrawn) note(cache_.remove(shard));
  }

  void post(const Verdict& verdict) { note(cache_.post(verdict, stage_.now)); }

  void note(const std::vector<std::string>& names) {
    for (Stream& link : agent_.links_) link.note(names);
  }

  Agent& agent_;
  Stage& stage_;
  agent::VerdictMerger merger_;
  agent::Overrides overrides_;
  agent::VerdictCache cache_;
  std::list<Sampler> samplers_;
  std::vector<Peer> peers_;
  PauseDetector pauses_;
  Instant wake_at_;
  Instant open_at_;
  std::array<std::optional<Probe>, shard_count> probes_;
};

Agent::Agent(Stage& stage, Checker& checker, const Machine& machine)
    : stage_{stage}, checker_{checker}, machine_{machine} {}

Agent::~Agent() = default;

Stream& Agent::link_to(const Machine& reader, Streams::Request request) {
  return links_.emplace_back(stage_, checker_, machine_, reader, std::move(request));
}

void Agent::add_upstream(Agent& upstream) {
  upstreams_.push_back(
      &upstream.link_to(machine_, {.heartbeat = agent::upstream_heartbeat,
                                   .missed_heartbeats = agent::missed_upstream_heartbeats}));
}

void Agent::advance() {
  if (!stage_.runs(machine_)) return;
  if (!process_) process_ = std::make_unique<Process>(*this);
  process_->advance();
}

void Agent::kill(bool noticed) {
  for (Stream& link : links_) link.sever(noticed);
  for (Stream* link : upstreams_) link->hang_up();
  process_.reset();
}

void Agent::drain(const Server& server, Duration length) {
  if (process_ && stage_.runs(machine_)) process_->drain(server, length);
}

void Agent::suspend(Duration length) {
  if (process_ && stage_.runs(machine_)) process_->suspend(length);
}

}  // namespace precog::simulation
