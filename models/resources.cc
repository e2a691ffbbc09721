#include "models/resources.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace precog::models {
namespace {

using MaybeUsage = std::optional<ResourceUsage>;

// RSS may exceed the allocator's count by this much without anything being wrong.
constexpr double fragmentation = 1.25;

MaybeUsage if_limited(double level, double limit) {
  if (limit <= 0) return std::nullopt;
  return ResourceUsage{level, limit};
}

bool evicts(const Info& info, Eviction policy) {
  return info[InfoField::eviction] == static_cast<int>(policy);
}

// What the key table of the fullest database will allocate at once, if it is about to double.
double due_doubling_bytes(const Info& info) {
  const double valkey = info.or_zero(InfoField::valkey_version);
  // From these versions a Cluster node has a table for each slot, so it grows in small steps.
  const bool by_slot = info.or_zero(InfoField::version) >= 704 || valkey >= 800;
  if (by_slot && info.is(InfoField::cluster_enabled)) return 0;

  const double keys_per_bucket = valkey >= 801 ? 7 : 1;
  const double bytes_per_bucket = valkey >= 801 ? 64 : 8;
  const double filled =
      std::clamp(info.or_zero(InfoField::largest_table) / keys_per_bucket, 0.0, 1e15);
  const auto buckets =
      static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(std::ceil(filled))));
  if (filled < nearly_full * buckets) return 0;

  const double bytes = 2 * buckets * bytes_per_bucket;
  // The server puts off a doubling that would take it past maxmemory.
  const bool put_off =
      info.is(InfoField::max_memory) &&
      info.or_zero(InfoField::used_memory) + bytes > info.or_zero(InfoField::max_memory);
  return put_off ? 0 : bytes;
}

MaybeUsage connections(const ServerReadings& readings) {
  const Info& info = readings.info;
  if (!info[InfoField::clients]) return std::nullopt;
  return if_limited(info.or_zero(InfoField::clients) + info.or_zero(InfoField::replicas) +
                        info.or_zero(InfoField::cluster_connections),
                    info.or_zero(InfoField::max_clients));
}

MaybeUsage unevictable_memory(const ServerReadings& readings) {
  const Info& info = readings.info;
  if (!info[InfoField::used_memory] || info.is(InfoField::is_replica)) return std::nullopt;
  double used = info.or_zero(InfoField::used_memory) - info.or_zero(InfoField::memory_not_counted);
  if (evicts(info, Eviction::expiring_keys) && info[InfoField::keys]) {
    // Assume that all keys are the same size. The estimate becomes exact as the keys with a TTL run
    // out, but is too rough to use while a cache with both kinds of key is still filling.
    const double evictable =
        info.or_zero(InfoField::expiring_keys) / std::max(info.or_zero(InfoField::keys), 1.0);
    const bool filling = used < nearly_full * info.or_zero(InfoField::max_memory);
    if (filling && evictable > 1 - nearly_full) return std::nullopt;
    used *= 1 - evictable;
  } else if (!evicts(info, Eviction::none)) {
    return std::nullopt;
  }
  return if_limited(used, info.or_zero(InfoField::max_memory));
}

MaybeUsage host_memory(const ServerReadings& readings) {
  const Info& info = readings.info;
  if (!readings.memory_ceiling || !info[InfoField::rss]) return std::nullopt;
  const double next_save = readings.persists() ? info.or_zero(InfoField::last_copy_on_write) : 0;
  double level =
      info.or_zero(InfoField::rss) + std::max(info.or_zero(InfoField::copy_on_write), next_save);
  if (info.is(InfoField::max_memory) && !info.is(InfoField::is_replica)) {
    const double room = info.or_zero(InfoField::max_memory) - info.or_zero(InfoField::used_memory);
    const bool stops_first = level + fragmentation * std::max(room, 0.0) < *readings.memory_ceiling;
    const bool obeys_limit = level < 2 * info.or_zero(InfoField::max_memory);
    if (stops_first && obeys_limit) return std::nullopt;
  }
  level += due_doubling_bytes(info);
  // Memory that other processes have taken counts as used, because shards on one host grow
  // together.
  return if_limited(level + readings.highest_ceiling - *readings.memory_ceiling,
                    readings.highest_ceiling);
}

// INFO gives the largest buffer of the last few seconds but not the class of its client, so cap it
// at this class's total.
double largest_buffer(const Info& info, InfoField total) {
  return std::min(info.or_zero(InfoField::largest_output_buffer), info.or_zero(total));
}

// Either limit disconnects a client, so the lower one counts. Zero means that a limit is off.
MaybeUsage buffer_usage(double size, std::int64_t hard, std::int64_t soft) {
  return if_limited(size,
                    static_cast<double>(hard > 0 && (soft <= 0 || hard < soft) ? hard : soft));
}

MaybeUsage replica_buffer(const ServerReadings& readings) {
  if (!readings.info.is(InfoField::replicas)) return std::nullopt;
  return buffer_usage(largest_buffer(readings.info, InfoField::replica_buffers),
                      readings.settings.replica_buffer_limit, readings.settings.replica_soft_limit);
}

// Sentinels subscribe to one channel on each server that they watch, and receive next to nothing.
// INFO does not name channels, so a lone channel is taken for theirs where Sentinel is likely.
bool has_application_subscribers(const Info& info) {
  if (info.is(InfoField::patterns)) return true;
  // INFO counts the subscribers of shard channels, and leaves those channels out.
  if (!info.is(InfoField::channels)) return info.is(InfoField::subscribers);
  // An offset remains when the last replica has gone, but the AOF advances it too.
  const bool replicates =
      info.is(InfoField::is_replica) || info.is(InfoField::replicas) ||
      (info.is(InfoField::replication_offset) && !info.is(InfoField::aof_enabled));
  return info.or_zero(InfoField::channels) > 1 || !replicates ||
         info.is(InfoField::cluster_enabled);
}

// The largest buffer is held against the nearest limit of any class that its client may be in.
MaybeUsage client_buffer(const ServerReadings& readings) {
  const Info& info = readings.info;
  const ServerConfig& settings = readings.settings;
  const auto as_class = [](double size, std::int64_t hard, std::int64_t soft) -> MaybeUsage {
    // A client of this class would have been disconnected already.
    if (hard > 0 && size > static_cast<double>(hard)) return std::nullopt;
    return buffer_usage(size, hard, soft);
  };
  const double copied = largest_buffer(info, InfoField::client_buffers);
  MaybeUsage normal = as_class(copied, settings.normal_buffer_limit, settings.normal_soft_limit);
  // Replies that point at stored values count against the limit too. INFO gives only their total.
  if (normal) normal->level += info.or_zero(InfoField::shared_client_buffers);
  if (!has_application_subscribers(info)) return normal;
  const MaybeUsage subscriber =
      as_class(copied, settings.pubsub_buffer_limit, settings.pubsub_soft_limit);
  return std::ranges::max(normal, subscriber, {}, [](const MaybeUsage& usage) {
    return usage ? usage->level / usage->limit : -1;
  });
}

MaybeUsage disk(const ServerReadings& readings) {
  const HostStats& host = readings.host;
  if (!readings.persists() || !host.disk_size || !host.disk_free) return std::nullopt;
  // The old dump is deleted only once the new one is complete. If there is none yet, assume that a
  // dump is half the size of the data in memory.
  const double dump = host.dump_size ? static_cast<double>(*host.dump_size)
                                     : readings.info.or_zero(InfoField::used_memory) / 2;
  return if_limited(static_cast<double>(*host.disk_size - *host.disk_free) + dump,
                    static_cast<double>(*host.disk_size));
}

MaybeUsage latency(const ServerReadings& readings) {
  const double deadline = to_seconds(readings.deadline);
  return ResourceUsage{readings.wait_share * deadline, deadline};
}

using enum Resource::AtLimit;

constexpr std::array table{
    Resource{"connections", "connections against maxclients", connections, describe_count,
             Scopes{Scope::connects}, refuses, 0s},
    Resource{"memory", "memory that cannot be evicted", unevictable_memory, describe_bytes,
             Scopes{Scope::growth}, refuses, 0s},
    Resource{"host_memory", "memory of the host or cgroup, with a save and a table doubling",
             host_memory, describe_bytes, Scopes{Scope::growth}, warns, 0s},
    Resource{"replica_buffer", "a replica's output buffer", replica_buffer, describe_bytes},
    // One large reply that was read at once stays in INFO's figure for up to 9 s.
    Resource{"output_buffer", "a client's output buffer", client_buffer, describe_bytes, Scopes{},
             nothing, 10s},
    Resource{"disk", "disk in use, with the next dump", disk, describe_bytes},
    // Latency is far noisier than the rest, so it is forecast less far ahead.
    Resource{"latency", "the longest waits, against the deadline", latency, describe_seconds,
             Scopes{}, nothing, std::nullopt, 5, 0.25},
};

}  // namespace

std::span<const Resource> resources() { return table; }

std::optional<ResourceUsage> measure(std::string_view cause, const ServerReadings& readings) {
  return std::ranges::find(table, cause, &Resource::cause)->measure(readings);
}

}  // namespace precog::models
