#include "tools/drill/scenario.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace precog::drill {
namespace {

using enum Injection::Action;
using Injections = std::vector<Injection>;
using Use = Scenario::Use;

constexpr Callers fleet{.clients = 200, .workers = 2};

std::vector<CallStream> reads() { return {{CallKind::read, 1000}}; }
std::vector<CallStream> reads_and_writes() {
  return {{CallKind::read, 900}, {CallKind::write, 100}};
}
std::vector<CallStream> reads_and_new_connections() {
  return {{CallKind::read, 900}, {CallKind::new_connection, 100}};
}

Injections operator+(Injections first, const Injections& second) {
  first.append_range(second);
  return first;
}

// One fault, after a healthy second.
Injections single_fault(Injection::Action action, Duration about, ScenarioRandom& random) {
  return {
      {action, random.between(1000ms, 1200ms), random.between(about * 9 / 10, about * 11 / 10)}};
}

Injections harmless_scripts(Interval during, ScenarioRandom& random) {
  Injections injections;
  for (Duration at = during.from; at + 40ms < during.to; at += random.between(50ms, 200ms)) {
    injections.push_back({script, at, random.between(20ms, 40ms)});
  }
  return injections;
}

// A climb to `top` of a limit, in uneven bursts, at a steady or a quickening pace.
Injections ramp(Injection::Action action, Interval during, double top, ScenarioRandom& random) {
  constexpr double bottom = 0.03;
  const double exponent = random.between(1.0, 2.0);
  Injections injections;
  for (Duration at = during.from; at < during.to; at += random.between(20ms, 300ms)) {
    const double progress =
        to_milliseconds(at - during.from) / to_milliseconds(during.to - during.from);
    injections.push_back({action, at, {}, bottom + (top - bottom) * std::pow(progress, exponent)});
  }
  return injections + Injections{{action, during.to, {}, top}};
}

// A climb past the limit, held for a second.
Injections exhaust(Injection::Action action, Interval during, ScenarioRandom& random) {
  return ramp(action, during, 1.02, random) + Injections{{release, during.to + 1s}};
}

Plan overload(CallKind kind, Callers callers, ScenarioRandom& random) {
  const Duration from = random.between(1400ms, 1600ms);
  const Duration to = from + 3s;
  return {.callers = callers, .traffic = {{kind, 0.8}, {kind, 0.7, {from, to}}}, .length = to + 1s};
}

Plan freeze_among(Callers callers, ScenarioRandom& random) {
  return {.callers = callers,
          .traffic = reads(),
          .injections = single_fault(freeze, 1s, random),
          .length = 3200ms};
}

Plan slow_command(ScenarioRandom& random) {
  const Injection slow{script, random.between(3000ms, 3200ms), random.between(700ms, 900ms)};
  return {.traffic = reads_and_writes(),
          .injections = harmless_scripts({200ms, 2800ms}, random) + Injections{slow},
          .length = 5s};
}

Plan crash_and_reload(ScenarioRandom& random) {
  return {.traffic = reads_and_writes(),
          .server = {"--key-load-delay", "700", "--loading-process-events-interval-bytes", "1024"},
          .injections = single_fault(crash, 300ms, random),
          .length = 3600ms};
}

Plan periodic(ScenarioRandom& random) {
  const Duration period = random.between(1900ms, 2100ms);
  Plan plan{.traffic = reads_and_writes(), .length = 10 * period};
  for (Duration at = 1s; at < plan.length; at += period) {
    plan.injections.push_back(
        {script, at + random.between(-5ms, 5ms), random.between(240ms, 260ms)});
  }
  return plan;
}

Plan lengthening(ScenarioRandom& random) {
  Plan plan{.traffic = reads_and_writes(), .length = 500ms};
  for (Duration stall = random.between(7ms, 9ms); stall < 350ms; stall = stall * 7 / 5) {
    plan.injections.push_back({freeze, plan.length, stall});
    plan.length += stall + random.between(150ms, 350ms);
  }
  plan.length += 500ms;
  return plan;
}

Plan memory_fill(ScenarioRandom& random) {
  return {.traffic = reads_and_writes(),
          .server = {"--maxmemory", "64mb", "--maxmemory-policy", "noeviction"},
          .injections = exhaust(fill, {200ms, 15200ms}, random),
          .length = 17s};
}

Plan connection_leak(ScenarioRandom& random) {
  return {.traffic = reads_and_new_connections(),
          .server = {"--maxclients", "1000"},
          .injections = exhaust(leak, {200ms, 15200ms}, random),
          .length = 17s};
}

Plan write_pause(ScenarioRandom& random) {
  return {.traffic = reads_and_writes(),
          .injections = single_fault(pause_writes, 1s, random),
          .length = 3200ms};
}

Plan harmless_script_load(ScenarioRandom& random) {
  return {.traffic = reads_and_writes(),
          .injections = harmless_scripts({200ms, 9800ms}, random),
          .length = 10s};
}

Plan surge(ScenarioRandom& random) {
  return {.traffic = reads_and_new_connections(),
          .server = {"--maxclients", "1000"},
          .injections = ramp(leak, {500ms, random.between(3s, 4s)}, 0.8, random),
          .length = 5s};
}

Plan full_cache(ScenarioRandom& random) {
  return {.traffic = reads_and_writes(),
          .server = {"--maxmemory", "32mb", "--maxmemory-policy", "volatile-lru"},
          .injections = ramp(churn, {200ms, 4500ms}, 2, random),
          .length = 5s};
}

Plan demo(ScenarioRandom& random) {
  return {.traffic = {{CallKind::read, 400}, {CallKind::new_connection, 100}},
          .server = {"--maxclients", "1000"},
          .injections = Injections{{script, 2s, 1900ms}} + exhaust(leak, {6s, 17s}, random),
          .length = 20s};
}

}  // namespace

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> all{
      {"freeze", Use::sweep, "The server is stopped for 1 s. Reads only.",
       [](ScenarioRandom& random) { return freeze_among({}, random); }},
      {"freeze-fleet", Use::sweep, "The same among 200 quiet clients, 5 reads a second each.",
       [](ScenarioRandom& random) { return freeze_among(fleet, random); }},
      {"slow-command", Use::sweep,
       "A shard that often runs harmless 20–40 ms scripts runs one of 0.8 s.", slow_command},
      {"crash", Use::contest, "kill -9, a restart after 0.3 s, and about 0.8 s of LOADING.",
       crash_and_reload},
      {"periodic", Use::contest, "A 250 ms script runs every 2 s, ten times.", periodic},
      {"lengthening", Use::sweep, "Freezes grow from 8 ms to 300 ms, as under CPU throttling.",
       lengthening},
      {"overload", Use::sweep,
       "2 ms scripts from 64 workers go from 0.8 to 1.5 times capacity for 3 s.",
       [](ScenarioRandom& random) { return overload(CallKind::script, {.workers = 64}, random); }},
      {"memory-fill", Use::contest,
       "Memory that cannot be evicted fills in 15 s and stays full for 1 s.", memory_fill},
      {"connection-leak", Use::contest,
       "Connections leak to maxclients in 15 s and stay for 1 s. A tenth of calls need a new one.",
       connection_leak},
      {"write-pause", Use::contest, "CLIENT PAUSE WRITE for 1 s.", write_pause},
      {"harmless-scripts", Use::contest, "About 80 scripts of 20–40 ms in 10 s.",
       harmless_script_load},
      {"harmless-surge", Use::contest,
       "A deploy takes connections to 80% of maxclients in 3 s, and they stay.", surge},
      {"harmless-cache", Use::contest, "An LRU cache fills and goes on evicting.", full_cache},
      {"overload-10", Use::extra, "The overload with no fallback, from 10 workers.",
       [](ScenarioRandom& random) {
         return overload(CallKind::sheddable, {.workers = 10}, random);
       }},
      {"overload-200", Use::extra, "The overload with no fallback, from 200 workers.",
       [](ScenarioRandom& random) {
         return overload(CallKind::sheddable, {.workers = 200}, random);
       }},
      {"overload-fleet", Use::extra,
       "The overload with no fallback, from 100 clients with 2 workers.",
       [](ScenarioRandom& random) {
         return overload(CallKind::sheddable, {.clients = 100, .workers = 2}, random);
       }},
      {"demo", Use::extra, "A slow command, then a connection leak.", demo},
  };
  return all;
}

const Scenario& find_scenario(std::string_view name) {
  std::string known;
  for (const Scenario& scenario : scenarios()) {
    if (scenario.name == name) return scenario;
    known += std::format(" {}", scenario.name);
  }
  throw std::invalid_argument{std::format("no scenario is named '{}'; there are:{}", name, known)};
}

std::vector<std::vector<Call>> draw_calls(const Plan& plan, double capacity,
                                          ScenarioRandom& random) {
  std::vector<std::vector<Call>> clients(plan.callers.clients);
  for (const auto& [kind, rate, during] : plan.traffic) {
    const double per_second = runs_script(kind) ? rate * capacity : rate;
    // Each stream has its own generator, so that a slightly different capacity does not move the
    // calls of the others.
    ScenarioRandom stream_random{static_cast<std::uint32_t>(random.below(1 << 30))};
    const Duration end = std::min(during.to, plan.length);
    for (auto due = during.from + stream_random.gap(per_second); due < end;
         due += stream_random.gap(per_second)) {
      const int client = stream_random.below(plan.callers.clients);
      clients[client].push_back(
          {std::chrono::floor<Duration>(due), kind, stream_random.below(key_count)});
    }
  }
  for (auto& calls : clients) std::ranges::sort(calls, {}, &Call::due);
  return clients;
}

}  // namespace precog::drill
