#include "redis/samples/info_parser.h"

#include <algorithm>
#include <unordered_map>

#include "common/text.h"
#include "redis/info.h"

namespace precog {
namespace {

using enum models::InfoField;
using models::Eviction;
using Value = std::optional<std::int64_t>;

// Larger values are a vendor's way of saying "none", or a counter that has wrapped.
constexpr std::int64_t largest_value = std::int64_t{1} << 53;

Value number(std::string_view text) {
  const Value value = parse_number<std::int64_t>(text);
  return value >= 0 && value <= largest_value ? value : std::nullopt;
}

Value thousands(std::string_view text) {
  const Value value = number(text);
  return value ? Value{*value / 1000} : std::nullopt;
}

// Run and replication ids are random hexadecimal, so their start is as good as any hash.
Value identity(std::string_view text) {
  std::int64_t value = 0;
  const auto start = text.substr(0, 12);
  std::from_chars(start.data(), start.data() + start.size(), value, 16);
  return value;
}

// "7.0.15" is 700.
Value major_and_minor(std::string_view text) {
  const auto [major, rest] = split_once(text, '.');
  const auto minor = parse_number<std::uint8_t>(split_once(rest, '.').first);
  return parse_number<std::uint8_t>(major).transform(
      [&](std::int64_t value) { return 100 * value + minor.value_or(0); });
}

Value replica_role(std::string_view text) {
  if (text == "slave" || text == "replica") return 1;
  return text == "master" || text == "primary" || text == "active-replica" ? Value{0}
                                                                           : std::nullopt;
}

Value eviction_policy(std::string_view text) {
  if (text == "noeviction") return static_cast<int>(Eviction::none);
  if (text.starts_with("volatile")) return static_cast<int>(Eviction::expiring_keys);
  return static_cast<int>(Eviction::all_keys);
}

Value is_err(std::string_view text) { return text == "err"; }
Value is_up(std::string_view text) { return text == "up"; }
Value is_write(std::string_view text) { return text == "write"; }
Value is_failover(std::string_view text) {
  return text == "waiting-for-sync" || text == "failover-in-progress";
}

struct Source {
  models::InfoField field;
  Value (*read)(std::string_view) = number;
};

const std::unordered_map<std::string_view, Source>& sources() {
  static const std::unordered_map<std::string_view, Source> table{
      {"run_id", {run_id, identity}},
      {"server_time_usec", {server_time_ms, thousands}},
      {"role", {is_replica, replica_role}},
      {"loading", {loading}},
      {"loading_eta_seconds", {loading_eta_seconds}},
      {"redis_version", {version, major_and_minor}},
      {"valkey_version", {valkey_version, major_and_minor}},
      {"cluster_enabled", {cluster_enabled}},
      {"io_threads_active", {io_threads_active}},
      {"precog_proxy", {precog_proxy}},
      {"shutdown_in_milliseconds", {shutdown_in_ms}},
      {"connected_clients", {clients}},
      {"blocked_clients", {blocked_clients}},
      {"clients_in_timeout_table", {clients_with_timeout}},
      {"maxclients", {max_clients}},
      {"max_clients", {max_clients}},
      {"cluster_connections", {cluster_connections}},
      {"total_connections_received", {connections_received}},
      {"pubsub_channels", {channels}},
      {"pubsub_patterns", {patterns}},
      {"pubsub_clients", {subscribers}},
      {"used_memory", {used_memory}},
      {"mem_not_counted_for_evict", {memory_not_counted}},
      {"maxmemory", {max_memory}},
      {"maxmemory_policy", {eviction, eviction_policy}},
      {"used_memory_rss", {rss}},
      {"client_recent_max_output_buffer", {largest_output_buffer}},
      {"mem_clients_normal", {client_buffers}},
      {"mem_clients_normal_shared", {shared_client_buffers}},
      {"mem_clients_slaves", {replica_buffers}},
      {"mem_total_replication_buffers", {replica_buffers}},
      {"rdb_changes_since_last_save", {unsaved_changes}},
      {"rdb_last_save_time", {last_save_seconds}},
      {"rdb_bgsave_in_progress", {save_running}},
      {"rdb_last_bgsave_status", {save_failed, is_err}},
      {"total_forks", {forks}},
      {"latest_fork_usec", {last_fork_us}},
      {"current_cow_size", {copy_on_write}},
      {"rdb_last_cow_size", {last_copy_on_write}},
      {"aof_last_cow_size", {last_copy_on_write}},
      {"aof_enabled", {aof_enabled}},
      {"aof_current_size", {aof_size}},
      {"aof_base_size", {aof_base_size}},
      {"aof_rewrite_in_progress", {aof_rewrite_running}},
      {"aof_rewrite_scheduled", {aof_rewrite_scheduled}},
      {"aof_pending_bio_fsync", {pending_fsyncs}},
      {"aof_delayed_fsync", {delayed_fsyncs}},
      {"paused_actions", {writes_paused, is_write}},
      {"master_replid", {replication_id, identity}},
      {"master_replid2", {former_replication_id, identity}},
      {"total_net_repl_input_bytes", {replicated_bytes}},
      {"master_repl_offset", {replication_offset}},
      {"connected_slaves", {replicas}},
      {"connected_replicas", {replicas}},
      {"min_slaves_good_slaves", {good_replicas}},
      {"sync_full", {full_syncs}},
      {"master_failover_state", {failing_over, is_failover}},
      {"master_link_status", {link_up, is_up}},
      {"master_last_io_seconds_ago", {link_idle_seconds}},
      {"master_sync_in_progress", {syncing}},
  };
  return table;
}

// "keys=1,expires=0,avg_ttl=0"
void add_database(std::string_view counts, models::Info& info) {
  for (const auto count : split(counts, ',')) {
    const auto [name, text] = split_once(count, '=');
    const std::int64_t value = number(text).value_or(0);
    const auto add_to = [&](Value& sum) { sum = std::min(sum.value_or(0) + value, largest_value); };
    if (name == "expires") add_to(info[expiring_keys]);
    if (name != "keys") continue;
    add_to(info[keys]);
    info[largest_table] = std::max(info[largest_table], Value{value});
  }
}

}  // namespace

ParsedInfo parse_info(std::string_view text) {
  ParsedInfo parsed;
  models::Info& info = parsed.info;
  for (const auto& [key, value] : info_fields(text)) {
    if (const auto source = sources().find(key); source != sources().end()) {
      // Where a field has several sources, or a key repeats, the greatest value stands.
      Value& field = info[source->second.field];
      field = std::max(field, source->second.read(value));
    } else if (key == "# Keyspace") {
      info[keys] = info[keys].value_or(0);
    } else if (key.starts_with("db") && number(key.substr(2))) {
      add_database(value, info);
    } else if (key == "process_id") {
      parsed.pid = parse_number<pid_t>(value);
    } else if (key == "used_cpu_sys" || key == "used_cpu_user") {
      const double seconds = parse_number<double>(value).value_or(0);
      parsed.cpu_time = parsed.cpu_time.value_or(Duration{}) +
                        from_seconds(seconds > 0 && seconds < 1e10 ? seconds : 0);
    }
  }
  return parsed;
}

}  // namespace precog
