#include "tools/drill/scenario.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace precog::drill {
namespace {

using enum Event::Action;
using Events = std::vector<Event>;
using Use = Scenario::Use;

constexpr Callers fleet{.clients = 200, .workers = 2};

std::vector<Stream> reads() { return {{Kind::read, 1000}}; }
std::vector<Stream> reads_and_writes() { return {{Kind::read, 900}, {Kind::write, 100}}; }
std::vector<Stream> reads_and_visits() { return {{Kind::read, 900}, {Kind::visit, 100}}; }

Events operator+(Events first, const Events& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// One fault, after a calm second.
Events once(Event::Action action, Duration about, Dice& dice) {
  return {{action, dice.between(1000ms, 1200ms), dice.between(about * 9 / 10, about * 11 / 10)}};
}

Events harmless_scripts(Interval during, Dice& dice) {
  Events events;
  for (Duration at = during.from; at + 40ms < during.to; at += dice.between(50ms, 200ms)) {
    events.push_back({script, at, dice.between(20ms, 40ms)});
  }
  return events;
}

// A climb to `top` of a limit, in uneven bursts, at a steady or a quickening pace.
Events ramp(Event::Action action, Interval during, double top, Dice& dice) {
  constexpr double bottom = 0.03;
  const double curve = dice.between(1.0, 2.0);
  Events events;
  for (Duration at = during.from; at < during.to; at += dice.between(20ms, 300ms)) {
    const double progress = in_ms(at - during.from) / in_ms(during.to - during.from);
    events.push_back({action, at, {}, bottom + (top - bottom) * std::pow(progress, curve)});
  }
  return events + Events{{action, during.to, {}, top}};
}

// A climb past the limit, and a second there.
Events exhaust(Event::Action action, Interval during, Dice& dice) {
  return ramp(action, during, 1.02, dice) + Events{{release, during.to + 1s}};
}

Plan overload(Kind kind, Callers callers, Dice& dice) {
  const Duration from = dice.between(1400ms, 1600ms);
  const Duration to = from + 3s;
  return {.callers = callers, .traffic = {{kind, 0.8}, {kind, 0.7, {from, to}}}, .length = to + 1s};
}

Plan freeze_among(Callers callers, Dice& dice) {
  return {
      .callers = callers, .traffic = reads(), .events = once(freeze, 1s, dice), .length = 3200ms};
}

Plan slow_command(Dice& dice) {
  const Event slow{script, dice.between(3000ms, 3200ms), dice.between(700ms, 900ms)};
  return {.traffic = reads_and_writes(),
          .events = harmless_scripts({200ms, 2800ms}, dice) + Events{slow},
          .length = 5s};
}

Plan crash_and_reload(Dice& dice) {
  return {.traffic = reads_and_writes(),
          .server = {"--key-load-delay", "700", "--loading-process-events-interval-bytes", "1024"},
          .events = once(crash, 300ms, dice),
          .length = 3600ms};
}

Plan periodic(Dice& dice) {
  const Duration period = dice.between(1900ms, 2100ms);
  Plan plan{.traffic = reads_and_writes(), .length = 10 * period};
  for (Duration at = 1s; at < plan.length; at += period) {
    plan.events.push_back({script, at + dice.between(-5ms, 5ms), dice.between(240ms, 260ms)});
  }
  return plan;
}

Plan lengthening(Dice& dice) {
  Plan plan{.traffic = reads_and_writes(), .length = 500ms};
  for (Duration stall = dice.between(7ms, 9ms); stall < 350ms; stall = stall * 7 / 5) {
    plan.events.push_back({freeze, plan.length, stall});
    plan.length += stall + dice.between(150ms, 350ms);
  }
  plan.length += 500ms;
  return plan;
}

Plan memory_fill(Dice& dice) {
  return {.traffic = reads_and_writes(),
          .server = {"--maxmemory", "64mb", "--maxmemory-policy", "noeviction"},
          .events = exhaust(fill, {200ms, 15200ms}, dice),
          .length = 17s};
}

Plan connection_leak(Dice& dice) {
  return {.traffic = reads_and_visits(),
          .server = {"--maxclients", "1000"},
          .events = exhaust(leak, {200ms, 15200ms}, dice),
          .length = 17s};
}

Plan write_pause(Dice& dice) {
  return {.traffic = reads_and_writes(), .events = once(pause_writes, 1s, dice), .length = 3200ms};
}

Plan noisy(Dice& dice) {
  return {.traffic = reads_and_writes(),
          .events = harmless_scripts({200ms, 9800ms}, dice),
          .length = 10s};
}

Plan surge(Dice& dice) {
  return {.traffic = reads_and_visits(),
          .server = {"--maxclients", "1000"},
          .events = ramp(leak, {500ms, dice.between(3s, 4s)}, 0.8, dice),
          .length = 5s};
}

Plan full_cache(Dice& dice) {
  return {.traffic = reads_and_writes(),
          .server = {"--maxmemory", "32mb", "--maxmemory-policy", "volatile-lru"},
          .events = ramp(churn, {200ms, 4500ms}, 2, dice),
          .length = 5s};
}

Plan demo(Dice& dice) {
  return {.traffic = {{Kind::read, 400}, {Kind::visit, 100}},
          .server = {"--maxclients", "1000"},
          .events = Events{{script, 2s, 1900ms}} + exhaust(leak, {6s, 17s}, dice),
          .length = 20s};
}

}  // namespace

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> all{
      {"freeze", Use::sweep, "The server is stopped for 1 s. Reads only.",
       [](Dice& dice) { return freeze_among({}, dice); }},
      {"freeze-fleet", Use::sweep, "The same among 200 quiet clients, 5 reads a second each.",
       [](Dice& dice) { return freeze_among(fleet, dice); }},
      {"slow-command", Use::sweep,
       "A shard that often runs harmless 20–40 ms scripts runs one of 0.8 s.", slow_command},
      {"crash", Use::contest, "kill -9, a restart after 0.3 s, and about 0.8 s of LOADING.",
       crash_and_reload},
      {"periodic", Use::contest, "A 250 ms script runs every 2 s, ten times.", periodic},
      {"lengthening", Use::sweep, "Freezes grow from 8 ms to 300 ms, as under CPU throttling.",
       lengthening},
      {"overload", Use::sweep,
       "2 ms scripts from 64 workers go from 0.8 to 1.5 times capacity for 3 s.",
       [](Dice& dice) { return overload(Kind::script, {.workers = 64}, dice); }},
      {"memory-fill", Use::contest,
       "Memory that cannot be evicted fills in 15 s and stays full for 1 s.", memory_fill},
      {"connection-leak", Use::contest,
       "Connections leak to maxclients in 15 s and stay for 1 s. A tenth of calls need a new one.",
       connection_leak},
      {"write-pause", Use::contest, "CLIENT PAUSE WRITE for 1 s.", write_pause},
      {"harmless-scripts", Use::contest, "About 80 scripts of 20–40 ms in 10 s.", noisy},
      {"harmless-surge", Use::contest,
       "A deploy takes connections to 80% of maxclients in 3 s, and they stay.", surge},
      {"harmless-cache", Use::contest, "An LRU cache fills and goes on evicting.", full_cache},
      {"overload-10", Use::extra, "The overload with no fallback, from 10 workers.",
       [](Dice& dice) { return overload(Kind::report, {.workers = 10}, dice); }},
      {"overload-200", Use::extra, "The overload with no fallback, from 200 workers.",
       [](Dice& dice) { return overload(Kind::report, {.workers = 200}, dice); }},
      {"overload-fleet", Use::extra,
       "The overload with no fallback, from 100 clients with 2 workers.",
       [](Dice& dice) { return overload(Kind::report, {.clients = 100, .workers = 2}, dice); }},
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

std::vector<std::vector<Call>> draw_calls(const Plan& plan, double capacity, Dice& dice) {
  std::vector<std::vector<Call>> clients(plan.callers.clients);
  for (const auto& [kind, rate, during] : plan.traffic) {
    const double per_second = runs_script(kind) ? rate * capacity : rate;
    // A stream has dice of its own, so that a slightly different capacity moves no other's calls.
    Dice own{static_cast<std::uint32_t>(dice.below(1 << 30))};
    const Duration end = std::min(during.to, plan.length);
    for (Duration due = during.from + own.gap(per_second); due < end; due += own.gap(per_second)) {
      const int client = own.below(plan.callers.clients);
      clients[client].push_back({due, kind, own.below(key_count)});
    }
  }
  for (auto& calls : clients) std::ranges::sort(calls, {}, &Call::due);
  return clients;
}

}  // namespace precog::drill
