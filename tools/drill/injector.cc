#include "tools/drill/injector.h"

#include <csignal>

#include "common/clock.h"
#include "common/text.h"
#include "redis/info.h"

namespace precog::drill {
namespace {

// Blocks live in a database of their own, which a release empties.
constexpr std::string_view block_database = "1";

}  // namespace

void populate(const lab::RedisServer& shard) {
  shard.call({"DEBUG", "POPULATE", std::to_string(key_count)});
  shard.call({"SAVE"});
}

double measure_capacity(const lab::RedisServer& shard) {
  constexpr int scripts = 100;
  const auto words = command_for({.kind = Kind::script});
  const std::vector<std::string_view> command{words.begin(), words.end()};
  auto connection = shard.connect();
  for (int sent = 0; sent < scripts; ++sent) connection.queue(command);
  const Instant began = clock_now();
  for (int answered = 0; answered < scripts; ++answered) connection.receive(began + 30s).value();
  return scripts / in_seconds(clock_now() - began);
}

std::vector<Interval> Injector::play(const std::vector<Event>& events, Instant start) {
  start_ = start;
  control_.call({"SELECT", block_database});
  for (const Event& event : events) {
    pause_until(start + event.at);
    apply(event);
  }
  return faults_;
}

void Injector::apply(const Event& event) {
  const Duration began = now();
  bool refused = false;
  switch (event.action) {
    using enum Event::Action;
    case freeze:
      shard_.process().signal(SIGSTOP);
      pause_until(start_ + began + event.length);
      shard_.process().signal(SIGCONT);
      break;
    case script:
      control_.call({"EVAL", lab::busy_script, "0", std::to_string(event.length / 1us)});
      break;
    case crash: this->crash(event.length); break;
    case pause_writes:
      control_.call({"CLIENT", "PAUSE", "60000", "WRITE"});
      pause_until(start_ + began + event.length);
      control_.call({"CLIENT", "UNPAUSE"});
      break;
    case fill: refused = !fill_to(event.level); break;
    case churn: churn_to(event.level); break;
    case leak: refused = !leak_to(event.level); break;
    case release:
      leaked_.clear();
      control_.call({"FLUSHDB"});
      if (exhausted_since_) faults_.push_back({*exhausted_since_, now()});
      exhausted_since_.reset();
      break;
  }
  if (refused && !exhausted_since_) exhausted_since_ = began;
  if (event.length > deadline) faults_.push_back({began, now()});
}

void Injector::crash(Duration downtime) {
  shard_.process().signal(SIGKILL);
  pause_until(clock_now() + downtime);
  shard_.restart();
  control_ = shard_.connect();
  while (control_.call({"PING"}).is_error()) pause_until(clock_now() + 1ms);
  control_.call({"SELECT", block_database});
}

// False once the shard refuses. One value makes the whole step, so that the last leaves the shard
// well over its limit: at the very limit, each buffer that Redis frees lets a write through.
bool Injector::fill_to(double level) {
  const Reply info = control_.call({"INFO", "memory"});
  const auto wanted =
      static_cast<long>(level * info_field(info, "maxmemory") - info_field(info, "used_memory"));
  if (wanted > 0)
    control_.call({"SETRANGE", std::to_string(blocks_++), std::to_string(wanted), "x"});
  return !control_.call({"SET", "room", "x"}).is_error();
}

void Injector::churn_to(double level) {
  constexpr int block_bytes = 8000;
  const std::string block(block_bytes, 'x');
  const double wanted = level * info_field(control_.call({"INFO", "memory"}), "maxmemory");
  while (blocks_ * block_bytes < wanted) {
    control_.call({"SETEX", std::to_string(blocks_++), "3600", block});
  }
}

// False once the shard refuses. It then persists for a moment, to take the places of short-lived
// connections too.
bool Injector::leak_to(double level) {
  constexpr int most_refusals = 10;
  const Reply info = control_.call({"INFO", "clients"});
  const double wanted =
      level * info_field(info, "maxclients") - info_field(info, "connected_clients");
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

double info_field(const Reply& info, std::string_view field) {
  if (const auto value = parse_number<double>(precog::info_field(info.text, field))) return *value;
  throw std::runtime_error{"Redis's INFO lacks " + std::string{field}};
}

}  // namespace precog::drill
