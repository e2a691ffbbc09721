#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "tests/models/simulated_shard.h"

namespace precog::models {
namespace {

using Status = ConnectionStatus::Kind;
using Keys = KeyProbeResult::Kind;

// Checks each bound against a replica that applies its primary's writes after a changing delay.
// The offset counts the ticks in which the primary has written.
void follow_lagging_replica(int& bounds_seen) {
  SimulatedShard shard;
  shard.info[InfoField::is_replica] = shard.info[InfoField::link_up] = 1;
  std::vector<Instant> written_at;
  std::int64_t applied = 0;
  for (int phase = 0; phase < 6; ++phase) {
    const bool primary_answers = *rc::gen::arbitrary<bool>();
    const int applied_per_ten_ticks = *rc::gen::element(0, 3, 10, 40);
    for (int tick = *rc::gen::resize(100, rc::gen::inRange(1, 100)); tick > 0; --tick) {
      written_at.push_back(shard.now());
      if (primary_answers) shard.feed(PrimaryOffset{std::ssize(written_at)});
      if (tick % 10 < applied_per_ten_ticks) applied += 1 + applied_per_ten_ticks / 10;
      applied = std::min<std::int64_t>(applied, std::ssize(written_at));
      shard.info[InfoField::replication_offset] = applied;
      shard.run(tick_interval);
      const auto bound = shard.verdict().replica.value().staleness;
      if (!bound || applied == std::ssize(written_at)) continue;
      ++bounds_seen;
      RC_ASSERT(shard.now() - written_at[applied] <= *bound);
    }
  }
}

}  // namespace

TEST_CASE("a replica never lacks a write that is older than its bound") {
  int bounds_seen = 0;
  CHECK(rc::check([&] { follow_lagging_replica(bounds_seen); }));
  CHECK(bounds_seen > 0);
}

TEST_CASE("a replica's bound grows while it is silent, and ends when it follows another primary") {
  SimulatedShard shard;
  shard.info[InfoField::is_replica] = shard.info[InfoField::link_up] = 1;
  shard.info[InfoField::replication_id] = shard.info[InfoField::replication_offset] = 1;
  shard.run(1s, [&](double) { shard.feed(PrimaryOffset{1}); });
  CHECK(shard.verdict().replica.value().staleness == 500ms);
  shard.pass_to(shard.now() + 3s);
  shard.feed(Tick{});
  CHECK(shard.verdict().replica.value().staleness > 3s);
  shard.info[InfoField::replication_id] = 2;
  shard.run(1s);
  CHECK_FALSE(shard.verdict().replica.value().staleness);
}

TEST_CASE("growth stays cut while memory hovers at its limit, though the probe gets through") {
  constexpr std::int64_t limit = 10'000'000;
  SimulatedShard shard;
  shard.feed(WriteProbeResult::accepted);
  shard.info[InfoField::max_memory] = limit;
  shard.info[InfoField::eviction] = GENERATE(0, 1);
  shard.info[InfoField::keys] = 5;
  shard.info[InfoField::used_memory] = limit - 10'000;
  shard.run(1s);
  shard.run(2min, [&](double seconds) {
    REQUIRE(shard.verdict().cuts(Scope::growth));
    shard.info[InfoField::used_memory] = limit - (std::fmod(seconds, 2) < 1 ? 10'000 : 300'000);
  });
  shard.info[InfoField::used_memory] = limit - GENERATE(300'000, 5'000'000);
  shard.run(1min);
  CHECK_FALSE(shard.verdict().cuts(Scope::growth));
}

TEST_CASE("a full cache that can evict is not cut") {
  SimulatedShard shard;
  shard.info[InfoField::max_memory] = shard.info[InfoField::used_memory] = 10'000'000;
  shard.info[InfoField::eviction] = GENERATE(1, 2);
  shard.info[InfoField::keys] = shard.info[InfoField::expiring_keys] = 1000;
  shard.run(10s);
  CHECK(shard.count(State::cut) == 0);
}

TEST_CASE("the agent's trouble with a new connection or a key is blind, and hides no fault") {
  SimulatedShard shard;
  shard.feed(GENERATE(as<Sample>{}, NewClientStatus{{Status::auth}}, NewClientStatus{{Status::tls}},
                      NewClientStatus{{Status::dns}}, NewClientStatus{{Status::local}},
                      KeyProbeResult{Keys::denied}, KeyProbeResult{Keys::never_served}));
  shard.run(10s);
  CHECK(shard.verdict().state == State::blind);
  CHECK(shard.count(State::cut) == 0);
  CHECK(shard.stall({.length = 1s}));
}

TEST_CASE("without the write probe, clients that stay blocked while nothing is written are blind") {
  SimulatedShard shard;
  shard.info[InfoField::blocked_clients] = shard.info[InfoField::clients_with_timeout] = 3;
  shard.info[InfoField::unsaved_changes] = 0;
  shard.run(5s);
  shard.info[InfoField::blocked_clients] = 4;
  shard.run(5s, [&](double) { ++*shard.info[InfoField::unsaved_changes]; });
  CHECK(shard.changes().empty());
  shard.run(2s);
  CHECK(shard.verdict().state == State::blind);
  shard.feed(WriteProbeResult::accepted);
  CHECK(shard.verdict().state == State::ok);
}

TEST_CASE("a key has the last word on whether a Cluster that is down serves reads") {
  SimulatedShard shard;
  shard.info[InfoField::cluster_down] = 1;
  shard.run(1s);
  CHECK(shard.verdict().scopes == all_calls);
  shard.feed(KeyProbeResult{Keys::cluster_read_only});
  CHECK(shard.verdict().scopes == Scopes{Scope::writes});
  CHECK(shard.verdict().cause == "cluster_down");
}

TEST_CASE("a proxy that fails only some keys is a warning") {
  SimulatedShard shard;
  shard.feed(KeyProbeResult{Keys::some_keys_fail});
  CHECK(shard.verdict().state == State::warn);
  CHECK_FALSE(shard.verdict().forecast);
}

}  // namespace precog::models
