#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace precog::models {

// The fields of INFO that the models use. Sizes are in bytes, and flags are 0 or 1.
enum class InfoField : std::uint8_t {
  run_id,  // A hash.
  server_time_ms,
  is_replica,
  loading,
  loading_eta_seconds,
  version,  // Of Redis, as 100 times the major number plus the minor. Valkey says 702.
  valkey_version,
  cluster_enabled,
  cluster_down,  // From CLUSTER INFO.
  io_threads_active,
  precog_proxy,
  shutdown_in_ms,

  clients,
  max_clients,
  blocked_clients,
  clients_with_timeout,  // Those of the blocked clients that wait for a limited time.
  cluster_connections,
  connections_received,
  channels,
  patterns,
  subscribers,

  used_memory,
  memory_not_counted,
  max_memory,
  eviction,  // An Eviction.
  rss,
  keys,
  expiring_keys,
  largest_table,  // The number of keys in the fullest database.
  largest_output_buffer,
  client_buffers,
  shared_client_buffers,  // Replies that point at stored values instead of copying them.
  replica_buffers,

  unsaved_changes,
  last_save_seconds,  // By the server's clock.
  save_running,
  save_failed,
  forks,
  last_fork_us,
  copy_on_write,
  last_copy_on_write,
  aof_enabled,
  aof_size,
  aof_base_size,
  aof_rewrite_running,
  aof_rewrite_scheduled,
  pending_fsyncs,
  delayed_fsyncs,
  writes_paused,

  replication_id,  // A hash.
  former_replication_id,
  replicated_bytes,  // Received from a primary since the process started.
  replication_offset,
  replicas,
  good_replicas,
  full_syncs,
  failing_over,  // The FAILOVER command is under way.
  link_up,
  link_idle_seconds,
  syncing,
};
inline constexpr std::size_t info_field_count = std::to_underlying(InfoField::syncing) + 1;

enum class Eviction : std::uint8_t { none, expiring_keys, all_keys };

// One INFO reply. A field that the server left out is unknown, never zero.
struct Info {
  std::array<std::optional<std::int64_t>, info_field_count> values;

  std::optional<std::int64_t>& operator[](InfoField field) {
    return values[std::to_underlying(field)];
  }
  std::optional<std::int64_t> operator[](InfoField field) const {
    return values[std::to_underlying(field)];
  }
  // Treats a missing field as zero. Use it only where a zero cannot cause a warning or a cut.
  double or_zero(InfoField field) const { return static_cast<double>((*this)[field].value_or(0)); }
  bool is(InfoField flag) const { return or_zero(flag) > 0; }

  // How far a counter has risen since `earlier`. Zero if it was reset or either reading is missing.
  double rise(InfoField counter, const Info& earlier) const {
    if (!earlier[counter] || or_zero(counter) < earlier.or_zero(counter)) return 0;
    return or_zero(counter) - earlier.or_zero(counter);
  }
  bool changed(InfoField field, const Info& earlier) const {
    return (*this)[field] && earlier[field] && (*this)[field] != earlier[field];
  }

  bool operator==(const Info&) const = default;
};

}  // namespace precog::models
