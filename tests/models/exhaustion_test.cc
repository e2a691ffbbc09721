#include <catch2/catch.hpp>

#include "tests/models/simulated_shard.h"

namespace precog::models {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

// The share of the limit in use after so many seconds.
using Curve = std::function<double(double)>;

Curve bursts(std::mt19937& random, double usual_gap, double unevenness) {
  const auto vary = [&] { return uniform(random, 1 - unevenness, 1 + unevenness); };
  std::vector<std::pair<double, double>> steps;
  for (double t = 0; t < 20;) steps.emplace_back(t += usual_gap * vary(), usual_gap / 15 * vary());
  return [steps](double t) {
    double share = 0;
    for (const auto& [at, size] : steps) share += at <= t ? size : 0;
    return share;
  };
}

Curve fill_of_15_seconds(const std::string& shape, std::mt19937& random) {
  if (shape == "even bursts") return bursts(random, uniform(random, 0.3, 1.5), 0);
  if (shape == "uneven bursts") return bursts(random, uniform(random, 0.3, 1.5), 0.3);
  if (shape == "large bursts") return bursts(random, uniform(random, 1.5, 2.5), 0);
  const double power = shape == "linear" ? 1 : uniform(random, 1.5, 3);
  const double scale = uniform(random, 3, 6);
  if (shape == "exponential") {
    return [=](double t) { return std::expm1(t / scale) / std::expm1(15 / scale); };
  }
  return [=](double t) { return std::pow(t / 15, power); };
}

struct MemoryShard : SimulatedShard {
  explicit MemoryShard(Eviction eviction = Eviction::none) {
    info[InfoField::eviction] = static_cast<int>(eviction);
    info[InfoField::max_memory] = 100 * megabyte;
    set(0);
  }
  void set(double share) { info[InfoField::used_memory] = std::llround(share * 100 * megabyte); }
  void follow(Duration duration, const Curve& curve) {
    run(duration, [&](double t) { set(curve(t)); });
  }
};

}  // namespace

TEST_CASE("a fill is warned of early and cut just before the limit") {
  const std::string shape =
      GENERATE("linear", "power", "exponential", "even bursts", "uneven bursts", "large bursts");
  constexpr int fills = 100;
  int cut_in_time = 0;
  for (unsigned seed = 1; seed <= fills; ++seed) {
    CAPTURE(shape, seed);
    std::mt19937 random{seed};
    const double base = uniform(random, 0.01, 0.5);
    const Curve curve = fill_of_15_seconds(shape, random);
    double seconds = 0;
    while (curve(seconds) < 1) seconds += 0.001;

    MemoryShard shard;
    shard.follow(between(random, 1s, 20s), [&](double) { return base; });
    shard.follow(from_seconds(seconds - 0.002), [&](double t) {
      return base + (1 - base) * curve(t) - uniform(random, 0, 0.002);
    });
    REQUIRE(shard.first(State::warn));
    CHECK(shard.now() - shard.first(State::warn)->at >= 5s);
    CHECK(shard.count(State::warn) == 1);
    if (const auto cut = shard.first(State::cut)) {
      CHECK(cut->verdict.scopes == Scopes{Scope::growth});
      CHECK(cut->verdict.forecast);
      if (shard.now() - cut->at <= 2s) ++cut_in_time;
    }
  }
  // With uneven or large bursts, the model can only guess which will reach the limit.
  CHECK(cut_in_time >= (shape == "uneven bursts" || shape == "large bursts" ? 0.93 : 1) * fills);
}

TEST_CASE("a steady climb that follows bursts is cut by its own rate") {
  const double pace = GENERATE(0.02, 0.15);
  const Duration rest = from_seconds(0.6 / pace);
  MemoryShard shard;
  shard.follow(8s, [](double t) { return std::floor(t + 1) / 20; });
  shard.follow(rest - 10ms, [&](double t) { return 0.4 + pace * t; });
  REQUIRE(shard.first(State::cut));
  CHECK(shard.now() - shard.first(State::cut)->at <= 2s);
}

TEST_CASE("a fill too sudden for a warning is still cut") {
  MemoryShard shard;
  shard.follow(8950ms, [](double t) { return 0.3 + 0.7 * std::max(t - 5, 0.0) / 4; });
  CHECK(shard.verdict().cuts(Scope::growth));
}

TEST_CASE("a fill of ten minutes is warned of once, minutes ahead") {
  MemoryShard shard;
  shard.follow(5min, [](double t) { return t / 600; });
  CHECK(shard.count(State::warn) == 1);
}

TEST_CASE("a spike just before a fill does not delay its warning") {
  MemoryShard shard;
  shard.follow(3s, [](double t) { return t > 1 && t < 1.3 ? 0.6 : 0.0; });
  shard.follow(10s, [](double t) { return t / 15; });
  CHECK(shard.verdict().state == State::warn);
}

TEST_CASE("a cut that clients obey holds until the level has really fallen") {
  MemoryShard shard;
  double share = 0;
  const auto obey = [&](double) {
    return share += shard.verdict().cuts(Scope::growth) ? -0.0002 : 0.007;
  };
  shard.follow(35s, obey);
  CHECK(shard.count(State::cut) == 1);
  CHECK(shard.verdict().state == State::cut);
  shard.follow(1s, [](double) { return 0.5; });
  CHECK(shard.verdict().state == State::ok);
}

TEST_CASE("a climb that stops short is never cut, and its warning clears") {
  std::mt19937 random{GENERATE(range(1U, 41U))};
  const double seconds = std::exp(uniform(random, std::log(0.1), std::log(600)));
  CAPTURE(seconds);
  SimulatedShard shard;
  shard.info[InfoField::max_clients] = 1000;
  const auto hold = [&](double clients) {
    shard.info[InfoField::clients] = std::llround(clients + uniform(random, 0, 4));
  };
  shard.run(20s, [&](double) { hold(10); });
  shard.run(from_seconds(seconds), [&](double t) { hold(10 + 790 * t / seconds); });
  shard.run(10s, [&](double) { hold(800); });
  CHECK(shard.verdict().state == State::ok);
  const auto changes = shard.changes().size();
  shard.run(5min, [&](double) { hold(800); });
  CHECK(shard.changes().size() == changes);
  CHECK(shard.count(State::cut) == 0);
  if (seconds < 2) CHECK(changes == 0);
}

TEST_CASE("a slow leak is warned of hours ahead, with its time") {
  MemoryShard shard;
  const double hours = 4;
  const Instant full_at = shard.now() + 4h;
  shard.follow(2h, [&](double t) { return 0.2 + 0.8 * t / 3600 / hours; });
  REQUIRE(shard.count(State::warn) == 1);
  const double error = to_seconds(shard.now() + *shard.verdict().fault_in - full_at);
  CHECK(std::abs(error) < 300);
  CHECK(shard.verdict().fault_in_spread > 0ms);
}

TEST_CASE("steady noise and full caches raise nothing") {
  std::mt19937 random{1};
  MemoryShard steady;
  steady.follow(1h, [&](double) { return uniform(random, 0.6, 0.7); });
  CHECK(steady.changes().empty());

  MemoryShard cache{GENERATE(Eviction::all_keys, Eviction::expiring_keys)};
  cache.info[InfoField::keys] = cache.info[InfoField::expiring_keys] =
      cache.info[InfoField::largest_table] = 60'000;
  cache.follow(1min, [&](double t) { return std::min(t / 15, 1.0) + uniform(random, 0, 0.002); });
  CHECK(cache.changes().empty());
}

TEST_CASE("keys without a TTL are not evictable under a volatile policy") {
  MemoryShard shard{Eviction::expiring_keys};
  shard.info[InfoField::keys] = 1000;
  shard.follow(14500ms, [](double t) { return t / 15; });
  CHECK(shard.verdict().cuts(Scope::growth));
}

TEST_CASE("a cache whose keys without a TTL are small raises nothing as it fills") {
  MemoryShard shard{Eviction::expiring_keys};
  shard.follow(30s, [&](double t) {
    const double share = std::min(t / 15, 1.0);
    shard.info[InfoField::expiring_keys] = std::llround(3000 * share);
    shard.info[InfoField::keys] = 1000 + std::llround(3000 * share);
    return share;
  });
  CHECK(shard.changes().empty());
}

TEST_CASE(
    "neighbours that use up the host's memory are warned of, and a dump being written is not") {
  SimulatedShard shard;
  shard.info[InfoField::rss] = 100 * megabyte;
  shard.info[InfoField::save_running] = 1;
  shard.feed(ServerConfig{.save_rules = {{3600, 1}}});
  const auto left = [](double t) { return std::llround((1000 - 50 * t) * megabyte); };
  shard.run(15s, [&](double t) {
    shard.feed(HostStats{.disk_size = 2000 * megabyte, .disk_free = left(t)});
  });
  CHECK(shard.changes().empty());
  shard.run(15s, [&](double t) { shard.feed(HostStats{.memory_free = left(t)}); });
  CHECK(shard.verdict().cause == "host_memory");
}

TEST_CASE("a missing field is unknown, not zero") {
  MemoryShard shard;
  shard.info[GENERATE(InfoField::max_memory, InfoField::eviction)].reset();
  shard.follow(20s, [](double t) { return t / 15; });
  CHECK(shard.changes().empty());
}

TEST_CASE("each resource warns under its own name, and cuts no more than it must") {
  using Setup = std::function<void(SimulatedShard&, std::int64_t used)>;
  static constexpr std::int64_t limit = 1000 * megabyte;
  const auto [cause, scopes, set] = GENERATE(table<std::string, Scopes, Setup>({
      {"connections",
       {Scope::connects},
       [](auto& shard, auto used) {
         shard.info[InfoField::max_clients] = 1000;
         shard.info[InfoField::clients] = used / megabyte;
       }},
      {"host_memory",
       {Scope::growth},
       [](auto& shard, auto used) {
         shard.feed(HostStats{.memory_free = limit - shard.info[InfoField::rss].value_or(0)});
         shard.info[InfoField::rss] = used;
       }},
      {"replica_buffer",
       {},
       [](auto& shard, auto used) {
         shard.feed(ServerConfig{.replica_buffer_limit = limit});
         shard.info[InfoField::replicas] = 1;
         shard.info[InfoField::largest_output_buffer] = shard.info[InfoField::replica_buffers] =
             used;
       }},
      {"output_buffer",
       {},
       [](auto& shard, auto used) {
         shard.feed(ServerConfig{.pubsub_buffer_limit = limit});
         shard.info[InfoField::channels] = 1;
         shard.info[InfoField::largest_output_buffer] = shard.info[InfoField::client_buffers] =
             used;
       }},
      {"disk",
       {},
       [](auto& shard, auto used) {
         shard.feed(ServerConfig{.save_rules = {{3600, 1}}});
         shard.feed(
             HostStats{.disk_size = 2 * limit, .disk_free = 2 * limit - used, .dump_size = limit});
       }},
  }));
  CAPTURE(cause);
  SimulatedShard shard;
  shard.run(14800ms, [&](double t) { set(shard, std::llround(t / 15 * limit)); });
  REQUIRE(shard.first(State::warn));
  CHECK(shard.first(State::warn)->verdict.cause == cause);
  CHECK(shard.verdict().scopes == scopes);
}

TEST_CASE("the host must also have room for a save, and for a table doubling that will happen") {
  SimulatedShard shard;
  shard.info[InfoField::version] = 702;
  shard.info[InfoField::rss] = shard.info[InfoField::used_memory] = 500 * megabyte;
  shard.run(1s);
  shard.feed(HostStats{.memory_free = 100 * megabyte});
  shard.run(1s);
  CHECK(shard.changes().empty());
  bool lacks_room = true;
  SECTION("a save") {
    shard.feed(ServerConfig{.save_rules = {{3600, 1}}});
    shard.info[InfoField::last_copy_on_write] = 200 * megabyte;
  }
  SECTION("a doubling") {
    shard.info[InfoField::largest_table] = 8'000'000;
    SECTION("of one table") {}
    SECTION("in an old Cluster") { shard.info[InfoField::cluster_enabled] = 1; }
    SECTION("in a Cluster with a table for each slot") {
      shard.info[InfoField::cluster_enabled] = 1;
      shard.info[GENERATE(InfoField::version, InfoField::valkey_version)] = 800;
      lacks_room = false;
    }
    SECTION("that maxmemory puts off") {
      shard.info[InfoField::max_memory] = 610 * megabyte;
      lacks_room = false;
    }
    SECTION("in Valkey, whose buckets hold seven keys") {
      shard.info[InfoField::valkey_version] = 901;
      lacks_room = GENERATE(false, true);
      if (lacks_room) shard.info[InfoField::largest_table] = 7'000'000;
    }
  }
  shard.run(1min);
  CHECK(shard.verdict().cause == (lacks_room ? "host_memory" : ""));
  CHECK(shard.count(State::cut) == 0);
}

TEST_CASE("a cache whose keys pass a power of two near maxmemory raises nothing") {
  SimulatedShard shard;
  shard.info[InfoField::eviction] = static_cast<int>(Eviction::all_keys);
  shard.info[InfoField::max_memory] = 105 << 23;
  shard.run(15s, [&](double t) {
    const std::int64_t keys = std::llround((1 + t / 14.5) * (1 << 22));
    shard.info[InfoField::keys] = shard.info[InfoField::largest_table] = keys;
    shard.info[InfoField::used_memory] = 100 * keys;
  });
  CHECK(shard.changes().empty());
}

TEST_CASE("a resource that refuses at its limit is never ok while it is nearly full") {
  const auto [level, limit, cause] = GENERATE(table<InfoField, InfoField, std::string>({
      {InfoField::used_memory, InfoField::max_memory, "memory"},
      {InfoField::clients, InfoField::max_clients, "connections"},
  }));
  std::mt19937 random{1};
  SimulatedShard shard;
  shard.info[InfoField::eviction] = static_cast<int>(Eviction::none);
  shard.info[limit] = 100 * megabyte;
  const auto set = [&](double share) { shard.info[level] = std::llround(share * 100 * megabyte); };
  const auto hold = [&](double share) {
    shard.run(1min, [&](double) { set(share + uniform(random, -0.002, 0.002)); });
  };
  SECTION("after a fill") {
    shard.run(15s, [&](double t) { set(t / 14.8); });
  }
  SECTION("from the start") {}
  for (const double share : {0.99, 0.95, 0.899, 0.87}) hold(share);
  CHECK(shard.verdict().state == State::warn);
  CHECK(shard.verdict().cause == cause);
  CHECK(shard.count(State::ok) == 0);
  hold(0.8);
  CHECK(shard.verdict().state == State::ok);
}

TEST_CASE("a growing output buffer is held against the limits that may apply to its client") {
  SimulatedShard shard;
  Info& info = shard.info;
  ServerConfig settings{.pubsub_buffer_limit = 32 * megabyte, .pubsub_soft_limit = 8 * megabyte};
  bool shares_values = false;
  bool warns = true;
  SECTION("replies that point at stored values") {
    shares_values = true;
    info[InfoField::channels] = 5;
    warns = GENERATE(false, true);
    if (warns) settings.normal_buffer_limit = 20 * megabyte;
  }
  SECTION("a soft limit") {
    settings.normal_buffer_limit = GENERATE(std::int64_t{0}, 10'000 * megabyte);
    settings.normal_soft_limit = 20 * megabyte;
  }
  SECTION("an ordinary client's limit, beside subscribers with none") {
    settings = {.normal_buffer_limit = 20 * megabyte};
    info[InfoField::channels] = 5;
  }
  SECTION("a subscriber") {
    info[GENERATE(InfoField::channels, InfoField::patterns, InfoField::subscribers)] = 1;
  }
  SECTION("under Sentinel") {
    info[GENERATE(InfoField::replicas, InfoField::is_replica, InfoField::replication_offset)] = 1;
    info[InfoField::subscribers] = 3;
    warns = GENERATE(false, true);
    info[InfoField::channels] = warns ? 2 : 1;
  }
  shard.feed(settings);
  shard.run(15s, [&](double t) {
    const std::int64_t size = std::llround(t * megabyte);
    info[InfoField::shared_client_buffers] = shares_values ? size : 0;
    info[InfoField::largest_output_buffer] = info[InfoField::client_buffers] =
        shares_values ? 20'000 : size;
  });
  CHECK((shard.verdict().cause == "output_buffer") == warns);
}

TEST_CASE("a buffer that stays over a soft limit is warned of, and one large reply is not") {
  SimulatedShard shard;
  shard.feed(ServerConfig{.pubsub_buffer_limit = 32 * megabyte, .pubsub_soft_limit = 8 * megabyte});
  shard.info[InfoField::patterns] = 1;
  shard.info[InfoField::client_buffers] = 100 * megabyte;
  const auto hold = [&](std::int64_t megabytes, Duration duration) {
    shard.info[InfoField::largest_output_buffer] = megabytes * megabyte;
    shard.run(duration);
  };
  hold(0, 20s);
  hold(10, 9s);
  hold(0, 20s);
  hold(40, 20s);  // No subscriber could have this much.
  hold(0, 20s);
  CHECK(shard.changes().empty());
  hold(10, 20s);
  CHECK(shard.verdict().cause == "output_buffer");
}

TEST_CASE("a replica's buffer is held against its soft limit") {
  SimulatedShard shard;
  shard.feed(
      ServerConfig{.replica_buffer_limit = 256 * megabyte, .replica_soft_limit = 64 * megabyte});
  shard.info[InfoField::replicas] = 1;
  shard.info[InfoField::largest_output_buffer] = shard.info[InfoField::replica_buffers] =
      70 * megabyte;
  shard.run(1s);
  CHECK(shard.verdict().cause == "replica_buffer");
}

TEST_CASE("latency that drifts up is warned of before a deadline is missed") {
  std::mt19937 random{GENERATE(range(1U, 31U))};
  const double power = uniform(random, 1, 2);
  const Duration gap = between(random, 50ms, 1s);
  CAPTURE(power, gap.count());
  SimulatedShard shard;
  shard.run(5s);
  const Instant missed_at = shard.now() + 20s;
  while (shard.now() < missed_at - 5s) {
    const double share = std::pow(1 - to_seconds(missed_at - shard.now()) / 20, power);
    const Duration seen = scaled(SimulatedShard::deadline, share) - between(random, 0ms, 5ms);
    if (seen > late_after) shard.stall({.length = seen, .state = std::nullopt});
    shard.run(gap);
  }
  REQUIRE(shard.first(State::warn));
  CHECK(shard.first(State::warn)->verdict.cause == "latency");
}

TEST_CASE("latency that is high but level raises no warning, once it is seen to be level") {
  int warned_at_onset = 0;
  for (unsigned seed = 1; seed <= 30; ++seed) {
    std::mt19937 random{seed};
    SimulatedShard shard;
    shard.run(10s);
    const auto run_stalls = [&](int count) {
      for (int i = 0; i < count; ++i) {
        shard.stall({.length = between(random, 15ms, 40ms)});
        shard.run(between(random, 100ms, 1s));
      }
      return shard.count(State::warn);
    };
    // The first few may happen to come in rising order.
    const int warnings = run_stalls(20);
    warned_at_onset += warnings;
    CHECK(run_stalls(300) == warnings);
  }
  CHECK(warned_at_onset <= 1);
}

}  // namespace precog::models
