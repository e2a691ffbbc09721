#pragma once

#include <precog/v1/stored.pb.h>

#include "models/sample.h"

// Maps the models' enums to their stored values, so that the enums can be reordered or renamed. The
// switches have no default, so that the compiler reports a missing value.
namespace precog::trace {

namespace stored = v1::stored;

constexpr std::string_view stored_as(models::InfoField field) {
  using enum models::InfoField;
  switch (field) {
    case run_id: return "run_id";
    case server_time_ms: return "server_time_ms";
    case is_replica: return "is_replica";
    case loading: return "loading";
    case loading_eta_seconds: return "loading_eta_seconds";
    case clients: return "clients";
    case max_clients: return "max_clients";
    case cluster_connections: return "cluster_connections";
    case connections_received: return "connections_received";
    case channels: return "channels";
    case patterns: return "patterns";
    case used_memory: return "used_memory";
    case memory_not_counted: return "memory_not_counted";
    case max_memory: return "max_memory";
    case eviction: return "eviction";
    case rss: return "rss";
    case keys: return "keys";
    case expiring_keys: return "expiring_keys";
    case largest_table: return "largest_table";
    case largest_output_buffer: return "largest_output_buffer";
    case client_buffers: return "client_buffers";
    case replica_buffers: return "replica_buffers";
    case unsaved_changes: return "unsaved_changes";
    case last_save_seconds: return "last_save_seconds";
    case save_running: return "save_running";
    case save_failed: return "save_failed";
    case forks: return "forks";
    case last_fork_us: return "last_fork_us";
    case copy_on_write: return "copy_on_write";
    case last_copy_on_write: return "last_copy_on_write";
    case aof_enabled: return "aof_enabled";
    case aof_size: return "aof_size";
    case aof_base_size: return "aof_base_size";
    case aof_rewrite_running: return "aof_rewrite_running";
    case aof_rewrite_scheduled: return "aof_rewrite_scheduled";
    case pending_fsyncs: return "pending_fsyncs";
    case delayed_fsyncs: return "delayed_fsyncs";
    case writes_paused: return "writes_paused";
    case replication_id: return "replication_id";
    case former_replication_id: return "former_replication_id";
    case replicated_bytes: return "replicated_bytes";
    case replication_offset: return "replication_offset";
    case replicas: return "replicas";
    case good_replicas: return "good_replicas";
    case full_syncs: return "full_syncs";
    case link_up: return "link_up";
    case link_idle_seconds: return "link_idle_seconds";
    case syncing: return "syncing";
    case version: return "version";
    case valkey_version: return "valkey_version";
    case cluster_enabled: return "cluster_enabled";
    case io_threads_active: return "io_threads_active";
    case subscribers: return "subscribers";
    case shared_client_buffers: return "shared_client_buffers";
    case cluster_down: return "cluster_down";
    case precog_proxy: return "precog_proxy";
    case shutdown_in_ms: return "shutdown_in_ms";
    case blocked_clients: return "blocked_clients";
    case clients_with_timeout: return "clients_with_timeout";
    case failing_over: return "failing_over";
  }
  return {};
}

constexpr stored::Contact::Kind stored_as(models::ConnectionStatus::Kind kind) {
  using enum models::ConnectionStatus::Kind;
  using Wire = stored::Contact;
  switch (kind) {
    case serving: return Wire::SERVING;
    case loading: return Wire::LOADING;
    case busy: return Wire::BUSY;
    case primary_down: return Wire::PRIMARY_DOWN;
    case save_failed: return Wire::SAVE_FAILED;
    case full: return Wire::FULL;
    case refused: return Wire::REFUSED;
    case unreachable: return Wire::UNREACHABLE;
    case dropped: return Wire::DROPPED;
    case auth: return Wire::AUTH;
    case denied: return Wire::DENIED;
    case dns: return Wire::DNS;
    case tls: return Wire::TLS;
    case protocol: return Wire::PROTOCOL;
    case local: return Wire::LOCAL;
    case last_slot: return Wire::LAST_SLOT;
    case none: break;
  }
  return Wire::NONE;
}

constexpr stored::KeyProbe::Kind stored_as(models::KeyProbeResult::Kind kind) {
  using enum models::KeyProbeResult::Kind;
  using Wire = stored::KeyProbe;
  switch (kind) {
    case served: return Wire::SERVED;
    case cluster_down: return Wire::CLUSTER_DOWN;
    case cluster_read_only: return Wire::CLUSTER_READ_ONLY;
    case calls_fail: return Wire::CALLS_FAIL;
    case reads_fail: return Wire::READS_FAIL;
    case writes_fail: return Wire::WRITES_FAIL;
    case some_keys_fail: return Wire::SOME_KEYS_FAIL;
    case never_served: return Wire::NEVER_SERVED;
    case denied: return Wire::DENIED;
    case none: break;
  }
  return Wire::NONE;
}

constexpr stored::WriteProbe stored_as(models::WriteProbeResult probe) {
  using enum models::WriteProbeResult;
  switch (probe) {
    case accepted: return stored::ACCEPTED;
    case paused: return stored::PAUSED;
    case out_of_memory: return stored::OUT_OF_MEMORY;
    case save_failed: return stored::SAVE_FAILED;
    case too_few_replicas: return stored::TOO_FEW_REPLICAS;
    case unavailable: break;
  }
  return stored::UNAVAILABLE;
}

constexpr stored::Batch::Thread stored_as(models::ThreadState state) {
  using enum models::ThreadState;
  using Wire = stored::Batch;
  switch (state) {
    case runnable: return Wire::RUNNABLE;
    case sleeping: return Wire::SLEEPING;
    case disk_wait: return Wire::DISK_WAIT;
    case stopped: return Wire::STOPPED;
    case exiting: return Wire::EXITING;
  }
  return Wire::THREAD_UNREAD;
}

// These are the values of InfoField::eviction in a trace.
static_assert(static_cast<int>(models::Eviction::none) == 0 &&
              static_cast<int>(models::Eviction::expiring_keys) == 1 &&
              static_cast<int>(models::Eviction::all_keys) == 2);

// The value that is stored as `wire`, if this release knows one.
template <typename Enum, typename Wire>
std::optional<Enum> value_stored_as(const Wire& wire) {
  for (int number = 0; number <= UINT8_MAX; ++number) {
    if (stored_as(static_cast<Enum>(number)) == wire) return static_cast<Enum>(number);
  }
  return std::nullopt;
}

}  // namespace precog::trace
