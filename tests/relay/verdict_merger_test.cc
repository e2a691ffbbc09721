#include "agent/relay/verdict_merger.h"

#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <deque>
#include <memory>
#include <random>

#include "agent/serving/verdict_cache.h"
#include "proto/wire.h"

namespace precog::agent {
namespace {

using Names = std::vector<std::string>;

const std::string shard = "10.0.0.1:6379";

Verdict verdict_of(State state, std::uint64_t sequence, std::uint64_t epoch = 1) {
  return {.state = state,
          .shard = shard,
          .deadline = 250ms,
          .lease = state == State::cut ? 1s : 0s,
          .epoch = epoch,
          .sequence = sequence};
}

Verdict named(const std::string& name, Names aliases, std::uint64_t epoch) {
  Verdict verdict = verdict_of(State::ok, 1, epoch);
  verdict.shard = name;
  verdict.aliases = std::move(aliases);
  return verdict;
}

Verdict relayed(Verdict verdict) {
  verdict.source = "sidecar";
  verdict.via = {100, 101};
  return verdict;
}

// Returns the shards that were left out.
Names apply_update(VerdictMerger& merger, const std::string& upstream, bool nearby, Update update,
                   Instant now) {
  UpstreamEvent event{UpstreamEvent::Kind::update, upstream, now, nearby, std::move(update)};
  return merger.apply(event);
}

void apply_loss(VerdictMerger& merger, const std::string& upstream, bool ended, Instant now) {
  UpstreamEvent event{ended ? UpstreamEvent::Kind::ended : UpstreamEvent::Kind::silent, upstream,
                      now};
  merger.apply(event);
}

// One relay in simulated time, with a scripted network.
struct RelayFixture {
  void receive(const std::string& upstream, const Verdict& verdict, bool nearby = false) {
    apply_update(merger, upstream, nearby, {.verdicts = {verdict}}, now);
    publish();
  }

  // Its shard answers the relay's first check.
  void receive_and_reach(const std::string& upstream, const Verdict& verdict) {
    receive(upstream, verdict);
    const auto before = std::exchange(answering, {verdict.shard});
    run(latency + 2 * probe_tick);
    answering = before;
  }

  void lose(const std::string& upstream, bool ended = false) {
    apply_loss(merger, upstream, ended, now);
    publish();
  }

  void run(Duration length) {
    LostShardDetector& detector = merger.detector();
    for (const Instant end = now + length; now < end;) {
      now += probe_tick;
      if (witness_is_nearby) detector.record_contact(*witness_is_nearby, now);
      std::vector<ShardProbeResult> outcomes;
      for (const auto& name : answering) {
        if (!probed_at.contains(name) || now < probed_at[name] + latency) continue;
        probed_at.erase(name);
        outcomes.push_back({name, ProbeResult::reply});
      }
      for (const auto& request : detector.tick(outcomes, now)) {
        probed_at[request.shard] = now;
        ++probes;
      }
      publish();
    }
  }

  void publish() {
    const auto changes = merger.take_changes(now);
    for (const Verdict& verdict : changes.verdicts) {
      published[verdict.shard] = verdict;
      cuts += verdict.state == State::cut ? 1 : 0;
    }
    for (const auto& name : changes.withdrawn) published.erase(name);
  }

  const Verdict& verdict() const { return published.at(shard); }

  Instant now{1h};
  VerdictMerger merger{7};
  std::optional<bool> witness_is_nearby = false;  // Nothing if no other upstream answers.
  std::set<std::string> answering;
  Duration latency{};
  std::map<std::string, Instant> probed_at;
  int probes = 0;
  std::map<std::string, Verdict> published;
  int cuts = 0;
};

}  // namespace

TEST_CASE_METHOD(RelayFixture, "a relay follows the path that is ahead, and never goes back") {
  receive("a", relayed(verdict_of(State::ok, 5)));
  receive("b", relayed(verdict_of(State::cut, 4)));
  CHECK(verdict().sequence == 5);
  receive("b", relayed(verdict_of(State::warn, 6)));
  CHECK(verdict().sequence == 6);
  receive("b", relayed(verdict_of(State::cut, 6)));  // A drain.
  CHECK(verdict().state == State::cut);
  CHECK(verdict().via == std::vector<std::uint64_t>{100, 101, 7});

  answering = {shard};
  lose("b", true);
  run(20ms);
  CHECK(verdict().cause == "agent_lost");
  receive("a", relayed(verdict_of(State::ok, 7)));
  CHECK(verdict().state == State::ok);
}

TEST_CASE_METHOD(RelayFixture, "a relay never extends a lease, even by a slower path") {
  receive("a", relayed(verdict_of(State::cut, 1)));
  run(400ms);
  Verdict by_another_way = relayed(verdict_of(State::cut, 1));
  by_another_way.via = {100, 102};
  receive("b", by_another_way);
  lose("a", true);
  CHECK(verdict().lease == 600ms);
  run(600ms);
  CHECK(verdict().cause == "lease_lapsed");
}

TEST_CASE_METHOD(RelayFixture, "a restarted sidecar is followed, even with its clock set back") {
  receive("sidecar", verdict_of(State::ok, 9, 5));
  receive("b", relayed(verdict_of(State::ok, 9, 5)));
  lose("sidecar", true);
  receive("sidecar", verdict_of(State::blind, 1, 6));
  CHECK(verdict().epoch == 6);
  lose("b", true);
  lose("sidecar", true);
  answering = {shard};
  receive("sidecar", verdict_of(State::ok, 1, 2));
  run(ShardReports::longest_path_delay);
  CHECK(verdict().epoch == 2);
}

TEST_CASE_METHOD(RelayFixture,
                 "of two agents, a relay believes one that is not blind, under all their names") {
  receive("a", named("cache:6379", {shard}, 1));
  receive("b", verdict_of(State::warn, 1, 2));
  REQUIRE(published.size() == 1);
  CHECK(verdict().state == State::warn);
  CHECK(verdict().aliases == Names{"cache:6379"});
  receive("b", verdict_of(State::blind, 2, 2));
  REQUIRE(published.size() == 1);
  CHECK(published.at("cache:6379").state == State::ok);

  receive("a", named("cache:6379", {}, 1));
  CHECK(published.size() == 2);
  for (const char* upstream : {"a", "b"}) {
    UpstreamEvent removal{UpstreamEvent::Kind::removed, upstream, now};
    merger.apply(removal);
  }
  publish();
  CHECK(published.empty());
  CHECK(merger.empty());
}

TEST_CASE_METHOD(RelayFixture, "a relay does not confuse two hosts that call themselves the same") {
  const bool nearby = GENERATE(false, true);
  receive("a", named(shard, {"127.0.0.1:6379", "debian:6379", "unix:/run/redis.sock"}, 1), nearby);
  receive("b", named("10.0.0.2:6379", {"127.0.0.1:6379", "debian:6379"}, 2), nearby);
  REQUIRE(published.size() == 2);
  CHECK(verdict().aliases == (nearby ? Names{"unix:/run/redis.sock"} : Names{}));

  for (const std::string name :
       {"localhost:6379", "postgres:localhost:5432", "list:a@unix:/redis.sock/0"})
    CHECK(apply_update(merger, "c", false, {.verdicts = {named(name, {}, 3)}}, now) == Names{name});
  lose("c");
  run(500ms);
  CHECK(published.size() == 2);
  CHECK(probed_at.size() == 2);
}

TEST_CASE_METHOD(RelayFixture,
                 "a silent shard of a silent agent is cut, renewed, and at last forgotten") {
  Verdict last = verdict_of(State::ok, 1);
  last.shadow = GENERATE(false, true);
  receive_and_reach("a", last);
  lose("a");
  run(25ms);
  CHECK(verdict().state == State::ok);
  run(5ms);
  CHECK(verdict().cause == "host_lost");
  CHECK(verdict().cuts(Scope::reads) == !last.shadow);
  run(1s);
  CHECK(cuts == 5);
  lose("a", true);
  run(ReportIntake::forget_after - 2s);
  CHECK(verdict().state == State::cut);
  run(1s);
  CHECK(published.empty());
  CHECK(merger.empty());
}

TEST_CASE_METHOD(RelayFixture, "a shard that answers is blind, unless its agent was only paused") {
  answering = {shard};
  receive_and_reach("a", verdict_of(State::ok, 1));
  lose("a");
  run(100ms);
  CHECK(verdict().state == State::ok);
  run(1s);
  CHECK(verdict().cause == "agent_lost");
  CHECK(cuts == 0);
  answering.clear();
  run(200ms);
  CHECK(verdict().cause == "host_lost");
  apply_update(merger, "a", false, {}, now);
  publish();
  CHECK(verdict().state == State::ok);
  CHECK_FALSE(merger.detector().is_probing(shard));
}

TEST_CASE_METHOD(RelayFixture,
                 "a probe is given the time that the network takes and a share of the deadline") {
  Verdict last = verdict_of(State::ok, 1);
  last.deadline = 1s;
  latency = 90ms;
  receive_and_reach("a", last);
  lose("a", true);
  run(375ms);
  CHECK(cuts == 0);
  run(5ms);
  CHECK(cuts == 1);
}

TEST_CASE_METHOD(RelayFixture, "a relay that hears nothing but its own host cuts nothing") {
  witness_is_nearby = GENERATE(std::optional<bool>{}, std::optional{true});
  receive_and_reach("a", verdict_of(State::ok, 1));
  lose("a");
  run(5s);
  CHECK(verdict().cause == "agent_lost");

  // The probes sent meanwhile were lost, and prove nothing once the network is back.
  probed_at.clear();
  answering = {shard};
  witness_is_nearby = false;
  run(5s);
  CHECK(cuts == 0);
}

TEST_CASE_METHOD(RelayFixture,
                 "another shard proves that the network works, for as long as it answers") {
  witness_is_nearby.reset();
  receive_and_reach("a", verdict_of(State::ok, 1));
  receive_and_reach("a", named("10.0.0.1:6380", {}, 1));
  answering = {"10.0.0.1:6380"};
  lose("a");
  run(200ms);
  CHECK(verdict().cause == "host_lost");
  answering.clear();
  run(2s);
  CHECK(verdict().cause == "agent_lost");
  CHECK(published.at("10.0.0.1:6380").cause == "agent_lost");
}

TEST_CASE_METHOD(RelayFixture, "a relay's own pause is not taken for a shard's silence") {
  receive_and_reach("a", verdict_of(State::ok, 1));
  lose("a");
  run(5ms);
  now += 1s;
  run(50ms);
  CHECK(cuts == 0);
  run(50ms);
  CHECK(cuts > 0);
}

TEST_CASE_METHOD(RelayFixture, "a relay cuts no shard that was out of its reach") {
  const bool firewall_came_later = GENERATE(false, true);
  if (firewall_came_later) receive_and_reach("a", verdict_of(State::ok, 1));
  receive("a", verdict_of(State::ok, 2));
  run(firewall_came_later ? 3s : 0s);
  lose("a", true);
  run(1s);
  CHECK(cuts == 0);
  CHECK_THAT(verdict().evidence, Catch::Contains("out of the relay's reach"));

  receive("twin", relayed(verdict_of(State::cut, 0, 0)));
  CHECK(verdict().state == State::cut);
}

TEST_CASE_METHOD(RelayFixture, "a shard stays in reach through a fault that its agent reports") {
  receive_and_reach("a", verdict_of(State::ok, 1));
  run(1100ms);
  REQUIRE(probed_at.contains(shard));
  receive("a", verdict_of(State::blind, 2));
  run(5s);
  lose("a");
  run(50ms);
  CHECK(verdict().cause == "host_lost");
}

TEST_CASE_METHOD(RelayFixture, "a relay's own pause does not pass for a slow network") {
  receive("a", verdict_of(State::ok, 1));
  run(5ms);
  now += 600ms;
  answering = {shard};
  run(20ms);
  answering.clear();
  lose("a");
  run(50ms);
  CHECK(verdict().cause == "host_lost");
}

TEST_CASE_METHOD(RelayFixture, "a relay that is often paused still learns of a firewall") {
  receive_and_reach("a", verdict_of(State::ok, 1));
  for (int pauses = 0; pauses < 10; ++pauses) {
    run(400ms);
    now += 50ms;
  }
  lose("a", true);
  run(1s);
  CHECK(cuts == 0);
}

TEST_CASE_METHOD(RelayFixture, "a shard stays in reach when it turns out to have two names") {
  receive("a", named("cache:6379", {}, 1));
  receive_and_reach("b", verdict_of(State::ok, 1, 2));
  receive("a", named("cache:6379", {shard}, 2));
  REQUIRE(published.size() == 1);
  answering = {shard};
  run(20ms);
  CHECK(merger.detector().reachability.latency(shard).has_value());
}

TEST_CASE_METHOD(RelayFixture, "a relay checks its reach about once a minute, whatever it finds") {
  if (GENERATE(false, true)) answering = {shard};
  receive("a", verdict_of(State::ok, 1));
  run(30s);
  probes = 0;
  run(2min);
  CHECK(probes == 2);
  CHECK(merger.detector().next_tick() > now + 1s);
}

namespace {

// Sidecars and relays joined at random, loops included, by streams that lag, skip and break.
class Network {
 public:
  explicit Network(std::uint32_t seed) : random_{seed} {
    sidecars_ = 1 + pick(2);
    nodes_.resize(sidecars_ + 2 + pick(3));
    for (std::size_t to = 0; to < nodes_.size(); ++to) {
      restart(to);
      for (std::size_t from = 0; to >= sidecars_ && from < nodes_.size(); ++from) {
        if (pick(2) == 0 || from + 1 == to) links_.push_back({from, to});
      }
    }
  }

  // All within ShardReports::longest_path_delay, which is as far as a path can be behind.
  void inject_faults() {
    for (int step = 0; step < 300; ++step) {
      now_ += 5ms;
      Link& link = links_[pick(links_.size())];
      const auto roll = pick(100);
      if (roll < 20) publish_new(pick(sidecars_));
      if (roll >= 20 && roll < 60) send(link);
      if (roll >= 40 && roll < 90) deliver(link);
      if (roll >= 90 && roll < 95) lose(link, false);
      if (roll >= 95 && roll < 99) lose(link, true);
      if (roll == 99) restart(pick(nodes_.size()));
    }
  }

  void run_without_faults(Duration length) {
    for (const Instant end = now_ + length; now_ < end;) {
      now_ += length / 40;
      for (Link& link : links_) {
        if (nodes_[link.from].dead) continue;
        send(link);
        while (!link.in_flight.empty()) deliver(link);
      }
      for (std::size_t relay = sidecars_; relay < nodes_.size(); ++relay) publish(relay);
    }
  }

  void publish_ok() {
    for (std::size_t sidecar = 0; sidecar < sidecars_; ++sidecar) publish_new(sidecar, State::ok);
  }

  void kill_sidecars() {
    for (std::size_t sidecar = 0; sidecar < sidecars_; ++sidecar) nodes_[sidecar].dead = true;
    for (Link& link : links_) {
      if (link.from < sidecars_) lose(link, true);
    }
  }

  // What every relay must say: a state, or nothing at all.
  void expect(std::optional<v1::State> state) const {
    for (std::size_t relay = sidecars_; relay < nodes_.size(); ++relay) {
      const VerdictCache::Entry* entry = nodes_[relay].cache.find(shard);
      RC_ASSERT(nodes_[relay].cache.entries().size() == (state ? 1U : 0U));
      RC_ASSERT(nodes_[relay].merger->empty() == !state);
      if (state) RC_ASSERT(entry->verdict.state() == *state);
      if (state != v1::STATE_OK) continue;
      const Node& source = nodes_.at(std::stoul(entry->verdict.source()));
      RC_ASSERT(entry->verdict.epoch() == source.epoch);
      RC_ASSERT(entry->verdict.sequence() == source.sequence);
    }
  }

 private:
  using Position = std::pair<std::uint64_t, std::uint64_t>;

  struct Node {
    std::unique_ptr<VerdictMerger> merger;
    VerdictCache cache;
    std::uint64_t epoch = 0;
    std::uint64_t sequence = 0;
    bool dead = false;
    std::map<std::string, Position> furthest;  // Of what it has published, by source.
  };

  struct Link {
    std::size_t from;
    std::size_t to;
    std::optional<PendingUpdates> pending;
    std::deque<std::pair<Update, Instant>> in_flight;
  };

  std::size_t pick(std::size_t count) { return random_() % count; }

  void restart(std::size_t index) {
    for (Link& link : links_) {
      if (link.from == index || link.to == index) lose(link, true);
    }
    Node& node = nodes_[index] = {.epoch = ++last_epoch_};
    node.merger = std::make_unique<VerdictMerger>(node.epoch);
    if (index < sidecars_) publish_new(index);
  }

  void publish_new(std::size_t sidecar, std::optional<State> state = {}) {
    Node& node = nodes_[sidecar];
    Verdict verdict =
        verdict_of(state.value_or(static_cast<State>(pick(4))), ++node.sequence, node.epoch);
    if (sidecar == 1) verdict.aliases = {std::exchange(verdict.shard, "cache:6379")};
    lapses_at_[{node.epoch, node.sequence}] = now_ + verdict.lease;
    node.merger->apply_own({.verdicts = {verdict}}, now_);
    publish(sidecar);
  }

  void send(Link& link) {
    if (!link.pending) link.pending.emplace(v1::SubscribeRequest{}, nodes_[link.from].cache);
    link.in_flight.emplace_back(from_wire(link.pending->take(now_)), now_);
  }

  void deliver(Link& link) {
    if (link.in_flight.empty()) return;
    auto [update, sent_at] = std::move(link.in_flight.front());
    link.in_flight.pop_front();
    // Nobody can see time spent on the wire, so it is left out of what is checked.
    for (Verdict& verdict : update.verdicts)
      verdict.lease -= std::min(verdict.lease, (now_ - sent_at) / 1ms * 1ms + 1ms);
    apply_update(*nodes_[link.to].merger, std::to_string(link.from), false, std::move(update),
                 now_);
    publish(link.to);
  }

  void lose(Link& link, bool ended) {
    if (ended) {
      link.pending.reset();
      link.in_flight.clear();
    }
    apply_loss(*nodes_[link.to].merger, std::to_string(link.from), ended, now_);
    publish(link.to);
  }

  void publish(std::size_t index) {
    Node& node = nodes_[index];
    const auto changes = node.merger->take_changes(now_);
    const auto note = [&](const Names& names) {
      for (Link& link : links_) {
        if (link.from == index && link.pending) link.pending->note(names);
      }
    };
    for (const Verdict& verdict : changes.verdicts) {
      check(node, verdict);
      note(node.cache.post(verdict, now_));
    }
    for (const auto& name : changes.withdrawn) note(node.cache.remove(name));
    if (node.cache.entries().empty()) node.furthest.clear();
  }

  void check(Node& node, const Verdict& verdict) {
    RC_ASSERT(std::set(verdict.via.begin(), verdict.via.end()).size() == verdict.via.size());
    if (verdict.epoch == 0) return;
    const Position position{verdict.epoch, verdict.sequence};
    RC_ASSERT(position >= std::exchange(node.furthest[verdict.source], position));
    RC_ASSERT(verdict.lease == 0s || now_ + verdict.lease <= lapses_at_.at(position));
  }

  std::mt19937 random_;
  Instant now_{1h};
  std::size_t sidecars_ = 0;
  std::vector<Node> nodes_;  // The sidecars first.
  std::vector<Link> links_;
  std::uint64_t last_epoch_ = 0;
  std::map<Position, Instant> lapses_at_;
};

}  // namespace

TEST_CASE("in any network of relays, verdicts go only forwards, agree, and die with their agents") {
  CHECK(rc::check([](std::uint32_t seed) {
    Network network{seed};
    network.inject_faults();
    network.publish_ok();
    network.run_without_faults(1s);
    network.expect(v1::STATE_OK);
    network.kill_sidecars();
    network.run_without_faults(1s);
    network.expect(v1::STATE_BLIND);
    network.run_without_faults(ReportIntake::forget_after + 5min);
    network.expect(std::nullopt);
  }));
}

}  // namespace precog::agent
