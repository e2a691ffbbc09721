#include "tools/doctor/gather.h"

#include <algorithm>
#include <ranges>
#include <thread>

#include "common/clock.h"
#include "common/text.h"
#include "host/local_process.h"
#include "redis/samples/info_parser.h"
#include "redis/samples/latency_reports.h"
#include "tools/doctor/acl_users.h"
#include "tools/doctor/checks.h"

namespace precog::doctor {
namespace {

using models::InfoField;
using Query = QuerySession::Query;
using SpikesByName = std::map<std::string, Spikes>;

constexpr int most_pid_attempts = 6;
constexpr Duration rate_window = 1s;
constexpr std::int64_t hour_seconds = 3600;
constexpr std::size_t most_events = 32;

// Reads INFO until the PID in it is shown to be a local process, or the attempts run out.
std::optional<pid_t> read_info(QuerySession& server, Facts& facts) {
  LocalProcess process;
  for (int i = 0; i < most_pid_attempts && !process.pid(); ++i) {
    process.before_info();
    const Reply reply = server.ask_all({{"INFO"}}).front();
    if (reply.error_code() == "BUSY") {
      throw std::runtime_error{"a script is holding it up (BUSY); SCRIPT KILL may end that"};
    }
    throw_if_refused({"INFO"}, reply);
    const auto [info, pid, cpu_time] = parse_info(reply.text);
    process.after_info(pid, cpu_time);
    facts.info = info;
    facts.raw_info = info_values(reply.text);
  }
  return process.pid();
}

// Settings are read by name, since a pattern would also return passwords, and one at a time, since
// Redis 6 takes no more.
NamedValues read_config(QuerySession& server, models::ServerConfig& settings) {
  // Alone, so that a server that refuses CONFIG is refused only once.
  std::vector replies{server.ask({"CONFIG", "GET", "latency-monitor-threshold"})};
  std::vector<std::string_view> names{"bind",
                                      "protected-mode",
                                      "activedefrag",
                                      "enable-debug-command",
                                      "enable-module-command",
                                      "stop-writes-on-bgsave-error",
                                      "slowlog-log-slower-than"};
  names.append_range(config_names);
  for (const Encoding& encoding : encodings()) {
    names.push_back(encoding.setting);
    if (!encoding.former_name.empty()) names.push_back(encoding.former_name);
  }
  std::vector<Query> queries;
  queries.reserve(names.size());
  for (const auto name : names) queries.push_back({"CONFIG", "GET", name});
  replies.append_range(server.ask_all(queries) | std::views::as_rvalue);

  NamedValues config{"CONFIG GET"};
  for (const Reply& reply : replies) {
    if (reply.elements.size() < 2) continue;
    config.by_name.emplace(reply.elements[0].text, reply.elements[1].text);
    apply_config(reply, settings);
  }
  return config;
}

// "cmdstat_keys:calls=2,usec=30,usec_per_call=15.00,..."
std::map<std::string, CommandUse> read_commands(QuerySession& server) {
  constexpr std::string_view prefix = "cmdstat_";
  std::map<std::string, CommandUse> commands;
  const NamedValues lines = info_values(server.ask({"INFO", "commandstats"}).text);
  for (const auto& [key, counts] : lines.by_name) {
    if (!key.starts_with(prefix)) continue;
    NamedValues values;
    for (const auto count : split(counts, ',')) values.by_name.emplace(split_once(count, '='));
    commands[key.substr(prefix.size())] = {
        .calls = values.find_number("calls").value_or(0),
        .mean = from_seconds(values.find_number("usec_per_call").value_or(0) / 1e6)};
  }
  if (commands.empty()) throw MissingFact{"INFO gives no commandstats"};
  return commands;
}

std::int64_t server_seconds(const Facts& facts) {
  const auto here = std::chrono::system_clock::now().time_since_epoch() / 1ms;
  return facts.info[InfoField::server_time_ms].value_or(here) / 1000;
}

// Stalls under a tenth of the deadline are ignored, since any busy host has them all the time.
void add_spike(SpikesByName& spikes, const std::string& name, Duration length, const Facts& facts) {
  if (length < facts.deadline / 10) return;
  Spikes& entry = spikes[name];
  ++entry.count;
  entry.longest = std::max(entry.longest, length);
}

// Whether the name is safe to print. The slow log has each command as it was typed, and the new
// name of a renamed command is a secret.
bool is_public(const std::string& name, const Facts& facts) {
  if (!facts.commands.known()) return false;
  const auto next = facts.commands->lower_bound(name);
  return next != facts.commands->end() && split_once(next->first, '|').first == name;
}

SpikesByName read_slow_log(QuerySession& server, const Facts& facts) {
  SpikesByName spikes;
  const Reply reply = server.ask({"SLOWLOG", "GET", "128"});
  for (const auto& report : LatencyReports{}.from_slow_log(reply, server_seconds(facts))) {
    add_spike(spikes, is_public(report.name, facts) ? report.name : "", report.length, facts);
  }
  return spikes;
}

// LATEST has only each event's last spike, which may be far from its worst.
SpikesByName read_latency(QuerySession& server, const Facts& facts) {
  const auto now = server_seconds(facts);
  auto events = LatencyReports{}.from_latency(server.ask({"LATENCY", "LATEST"}), now);
  events.resize(std::min(events.size(), most_events));
  SpikesByName spikes;
  for (const models::LatencyReport& event : events) {
    const auto history = try_read([&] { return server.ask({"LATENCY", "HISTORY", event.name}); });
    if (!history.known()) {
      add_spike(spikes, event.name, event.length, facts);
      continue;
    }
    for (const Reply& spike : history->elements) {
      if (spike.elements.size() < 2 || spike.elements[0].integer < now - hour_seconds) continue;
      add_spike(spikes, event.name,
                1ms * std::clamp<std::int64_t>(spike.elements[1].integer, 0, 1000 * hour_seconds),
                facts);
    }
  }
  return spikes;
}

double measure_replication(QuerySession& server) {
  const auto read = [&] { return parse_info(server.ask({"INFO"}).text).info; };
  const models::Info before = read();
  if (!before[InfoField::replication_offset]) throw MissingFact{"INFO gives no master_repl_offset"};
  const auto began = clock_now();
  std::this_thread::sleep_for(rate_window);
  const models::Info after = read();
  return after.rise(InfoField::replication_offset, before) / to_seconds(clock_now() - began);
}

void expect_data_server(const NamedValues& info) {
  if (info.find("redis_mode") == "sentinel" || info.find("server_mode") == "sentinel") {
    throw std::runtime_error{"it is a Sentinel; give the address of a server that it watches"};
  }
  if (info.by_name.empty()) throw std::runtime_error{"its reply to INFO is empty"};
}

}  // namespace

Facts gather(const ConnectionSettings& settings, Duration deadline) {
  const RedisAddress& address = settings.address;
  Facts facts{.deadline = deadline,
              .remote_without_password = address.password.empty() && !address.endpoint.is_local()};
  QuerySession server{settings};
  const auto pid = read_info(server, facts);
  expect_data_server(facts.raw_info);
  facts.host = pid ? Fact{read_host(*pid)}
                   : MissingFact{
                         "the server is not shown to be a process here; run the doctor on its "
                         "host, and in its PID namespace"};
  facts.config = try_read([&] { return read_config(server, facts.settings); });
  facts.commands = try_read([&] { return read_commands(server); });
  facts.slow_log = try_read([&] { return read_slow_log(server, facts); });
  facts.latency = try_read([&] { return read_latency(server, facts); });
  facts.users = try_read([&] { return read_users(server, facts); });
  if (replicates(facts)) {
    facts.replicated_bytes_per_second = try_read([&] { return measure_replication(server); });
  }
  return facts;
}

}  // namespace precog::doctor
