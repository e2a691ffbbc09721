#include "redis/samples/latency_reports.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/text.h"

namespace precog {
namespace {

constexpr std::int64_t oldest_seconds = 3600;
constexpr std::int64_t longest_us = 3'600'000'000;
constexpr std::size_t longest_name = 32;
// Of reports in one reply, and of save rules. No real server has more.
constexpr std::size_t most_entries = 64;

// Names end up in verdicts and logs.
std::string plain_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  return name.size() <= longest_name && std::ranges::all_of(name, allowed) ? lower_case(name)
                                                                           : "other";
}

void add(std::vector<models::LatencyReport>& reports, models::LatencyReport report, bool is_old,
         std::int64_t at_seconds, LatencyReports::Seconds server_seconds) {
  if (reports.size() == most_entries) return;
  if (is_old) {
    if (!server_seconds || at_seconds < *server_seconds - oldest_seconds) return;
    report.ago = 1s * (*server_seconds - std::min(at_seconds, *server_seconds));
  }
  reports.push_back(std::move(report));
}

std::int64_t count(std::string_view text) {
  return std::max<std::int64_t>(parse_number<std::int64_t>(text).value_or(0), 0);
}

// "normal 0 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60"
void apply_buffer_limits(const std::vector<std::string_view>& words,
                         models::ServerConfig& settings) {
  for (std::size_t i = 0; i + 2 < words.size(); i += 4) {
    const std::pair limits{count(words[i + 1]), count(words[i + 2])};
    if (words[i] == "normal") {
      std::tie(settings.normal_buffer_limit, settings.normal_soft_limit) = limits;
    } else if (words[i] == "slave" || words[i] == "replica") {
      std::tie(settings.replica_buffer_limit, settings.replica_soft_limit) = limits;
    } else if (words[i] == "pubsub") {
      std::tie(settings.pubsub_buffer_limit, settings.pubsub_soft_limit) = limits;
    }
  }
}

}  // namespace

// Each entry is [id, unix seconds, microseconds, [command, arguments...], ...], newest first.
std::vector<models::LatencyReport> LatencyReports::from_slow_log(const Reply& reply,
                                                                 Seconds server_seconds) {
  std::vector<models::LatencyReport> reports;
  const bool is_old = !last_id_;
  last_id_ = last_id_.value_or(-1);
  for (auto entry = reply.elements.rbegin(); entry != reply.elements.rend(); ++entry) {
    const auto& columns = entry->elements;
    if (columns.size() < 4 || columns[3].elements.empty() || columns[0].integer <= last_id_)
      continue;
    last_id_ = columns[0].integer;
    add(reports,
        {.is_command = true,
         .name = plain_name(columns[3].elements[0].text),
         .length = 1us * std::clamp<std::int64_t>(columns[2].integer, 0, longest_us)},
        is_old, columns[1].integer, server_seconds);
  }
  return reports;
}

// Each entry is [event, unix seconds, latest milliseconds, ...].
std::vector<models::LatencyReport> LatencyReports::from_latency(const Reply& reply,
                                                                Seconds server_seconds) {
  std::vector<models::LatencyReport> reports;
  const auto earlier = std::exchange(events_, decltype(events_)::value_type{});
  for (const Reply& entry : reply.elements) {
    const auto& columns = entry.elements;
    if (columns.size() < 3) continue;
    const std::string name = plain_name(columns[0].text);
    const std::pair spike{columns[1].integer, columns[2].integer};
    if (!events_->emplace(name, spike).second) continue;
    if (earlier && earlier->contains(name) && earlier->at(name) == spike) continue;
    add(reports,
        {.name = name,
         .length = 1ms * std::clamp<std::int64_t>(spike.second, 0, longest_us / 1000)},
        !earlier, spike.first, server_seconds);
  }
  return reports;
}

void apply_config(const Reply& reply, models::ServerConfig& settings) {
  if (reply.elements.size() < 2) return;
  const std::string& name = reply.elements[0].text;
  const std::string& value = reply.elements[1].text;
  const auto words = split(value, ' ');
  if (name == "auto-aof-rewrite-percentage") settings.rewrite_percentage = count(value);
  if (name == "auto-aof-rewrite-min-size") settings.rewrite_min_size = count(value);
  if (name == "min-replicas-to-write") settings.min_replicas = count(value);
  if (name == "client-output-buffer-limit") apply_buffer_limits(words, settings);
  if (name == "dir") settings.directory = value;
  if (name == "dbfilename") settings.dump_file = value;
  if (name != "save") return;
  settings.save_rules.clear();
  for (std::size_t i = 0; i + 1 < std::min(words.size(), 2 * most_entries); i += 2) {
    settings.save_rules.push_back({.seconds = count(words[i]), .changes = count(words[i + 1])});
  }
}

}  // namespace precog
