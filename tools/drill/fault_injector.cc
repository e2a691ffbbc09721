#include "tools/drill/fault_injector.h"

#include <csignal>

#include "common/clock.h"

namespace precog::drill {
namespace {

// The values that fill memory are in a database of their own, which `release` empties.
constexpr std::string_view block_database = "1";

}  // namespace

void populate(const lab::RedisServer& shard) {
  shard.call({"DEBUG", "POPULATE", std::to_string(key_count)});
  shard.call({"SAVE"});
}

double measure_capacity(const lab::RedisServer& shard) {
  constexpr int scripts = 100;
  const auto words = command_for({.kind = CallKind::script});
  const std::vector<std::string_view> command{words.begin(), words.end()};
  auto connection = shard.connect();
  for (int sent = 0; sent < scripts; ++sent) connection.queue(command);
  const Instant began = clock_now();
  for (int answered = 0; answered < scripts; ++answered) connection.receive(began + 30s).value();
  return scripts / to_seconds(clock_now() - began);
}

std::vector<Interval> FaultInjector::play(const std::vector<Injection>& injections, Instant start) {
  start_ = start;
  control_.call({"SELECT", block_database});
  for (const Injection& injection : injections) {
    pause_until(start + injection.at);
    apply(injection);
  }
  return faults_;
}

void FaultInjector::apply(const Injection& injection) {
  const Duration began = now();
  bool refused = false;
  switch (injection.action) {
    using enum Injection::Action;
    case freeze:
      shard_.process().signal(SIGSTOP);
      pause_until(start_ + began + injection.length);
      shard_.process().signal(SIGCONT);
      break;
    case script:
      control_.call({"EVAL", lab::busy_script, "0", std::to_string(injection.length / 1us)});
      break;
    case crash: this->crash(injection.length); break;
    case pause_writes:
      control_.call({"CLIENT", "PAUSE", "60000", "WRITE"});
      pause_until(start_ + began + injection.length);
      control_.call({"CLIENT", "UNPAUSE"});
      break;
    case fill: refused = !fill_to(injection.level); break;
    case churn: churn_to(injection.level); break;
    case leak: refused = !leak_to(injection.level); break;
    case release:
      leaked_.clear();
      control_.call({"FLUSHDB"});
      if (exhausted_since_) faults_.push_back({*exhausted_since_, now()});
      exhausted_since_.reset();
      break;
  }
  if (refused && !exhausted_since_) exhausted_since_ = began;
  if (injection.length > deadline) faults_.push_back({began, now()});
}

void FaultInjector::crash(Duration downtime) {
  shard_.process().signal(SIGKILL);
  pause_until(clock_now() + downtime);
  shard_.restart();
  control_ = shard_.connect();
  while (control_.call({"PING"}).is_error()) pause_until(clock_now() + 1ms);
  control_.call({"SELECT", block_database});
}

// Returns false once the shard refuses writes. Each step is a single value, so that the last leaves
// the shard well over its limit. Exactly at the limit, each buffer that Redis frees lets a write
// through.
bool FaultInjector::fill_to(double level) {
  const Reply info = control_.call({"INFO", "memory"});
  const auto wanted = static_cast<long>(level * lab::info_number(info, "maxmemory") -
                                        lab::info_number(info, "used_memory"));
  if (wanted > 0)
    control_.call({"SETRANGE", std::to_string(blocks_++), std::to_string(wanted), "x"});
  return !control_.call({"SET", "room", "x"}).is_error();
}

void FaultInjector::churn_to(double level) {
  constexpr int block_bytes = 8000;
  const std::string block(block_bytes, 'x');
  const double wanted = level * lab::info_number(control_.call({"INFO", "memory"}), "maxmemory");
  while (blocks_ * block_bytes < wanted) {
    control_.call({"SETEX", std::to_string(blocks_++), "3600", block});
  }
}

// Returns false once the shard refuses a connection. It keeps trying for a moment after that, to
// take the slots that short-lived connections free.
bool FaultInjector::leak_to(double level) {
  constexpr int most_refusals = 10;
  const Reply info = control_.call({"INFO", "clients"});
  const double wanted =
      level * lab::info_number(info, "maxclients") - lab::info_number(info, "connected_clients");
  int refusals = 0;
  for (int tried = 0; tried < wanted && refusals < most_refusals; ++tried) {
    try {
      auto connection = shard_.connect();
      connection.call({"PING"});
      leaked_.push_back(std::move(connection));
    } catch (const ConnectionError& error) {
      if (error.kind() == ConnectionError::Kind::local) throw;
      ++refusals;
      pause_until(clock_now() + 1ms);
    }
  }
  return refusals == 0;
}

}  // namespace precog::drill
