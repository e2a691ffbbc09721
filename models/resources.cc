#include "models/resources.h"

#include <algorithm>
#include <bit>

namespace precog::models {
namespace {

using MaybeUsage = std::optional<ResourceUsage>;

constexpr double nearly_full = 0.9;
// A full hash table doubles at once, at this cost for each key that it holds.
constexpr double doubling_bytes_per_key = 16;
constexpr double evictions_per_second = 1e6;
// RSS may exceed the allocator's count by this much without anything being wrong.
constexpr double fragmentation = 1.25;

MaybeUsage if_limited(double level, double limit) {
  if (limit <= 0) return std::nullopt;
  return ResourceUsage{level, limit};
}

bool evicts(const Info& info, Eviction policy) {
  return info[InfoField::eviction] == static_cast<int>(policy);
}

double table_capacity(const Info& info) {
  const double keys = std::clamp(info.or_zero(InfoField::largest_table), 0.0, 1e15);
  return static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(keys)));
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
  if (info.or_zero(InfoField::largest_table) >= nearly_full * table_capacity(info)) {
    level += doubling_bytes_per_key * table_capacity(info);
  }
  // Memory that other processes have taken counts as used, because shards on one host grow
  // together.
  return if_limited(level + readings.highest_ceiling - *readings.memory_ceiling,
                    readings.highest_ceiling);
}

// Applies only if the doubling would push an evicting cache over its limit by more keys than it can
// evict within the deadline.
MaybeUsage keys_before_doubling(const ServerReadings& readings) {
  const Info& info = readings.info;
  const auto doubling = doubling_past_limit(info);
  if (!info.is(InfoField::eviction) || !doubling ||
      !(doubling->keys_evicted > evictions_per_second * to_seconds(readings.deadline))) {
    return std::nullopt;
  }
  return doubling->keys;
}

// INFO gives the largest buffer but not the class of its client, so cap it at this class's total.
MaybeUsage output_buffer(const Info& info, InfoField total, std::int64_t limit) {
  return if_limited(std::min(info.or_zero(InfoField::largest_output_buffer), info.or_zero(total)),
                    static_cast<double>(limit));
}

MaybeUsage replica_buffer(const ServerReadings& readings) {
  if (!readings.info.is(InfoField::replicas)) return std::nullopt;
  return output_buffer(readings.info, InfoField::replica_buffers,
                       readings.settings.replica_buffer_limit);
}

MaybeUsage client_buffer(const ServerReadings& readings) {
  const ServerConfig& settings = readings.settings;
  const bool subscribed =
      readings.info.is(InfoField::channels) || readings.info.is(InfoField::patterns);
  return output_buffer(readings.info, InfoField::client_buffers,
                       subscribed ? settings.pubsub_buffer_limit : settings.normal_buffer_limit);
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
             Scopes{Scope::connects}, refuses},
    Resource{"memory", "memory that cannot be evicted", unevictable_memory, describe_bytes,
             Scopes{Scope::growth}, refuses},
    Resource{"host_memory", "memory of the host or cgroup, with a save and a table doubling",
             host_memory, describe_bytes, Scopes{Scope::growth}},
    Resource{"table_doubling", "keys before a table doubling that forces mass eviction",
             keys_before_doubling, describe_count, Scopes{}, nothing},
    Resource{"replica_buffer", "a replica's output buffer", replica_buffer, describe_bytes},
    Resource{"output_buffer", "a client's output buffer", client_buffer, describe_bytes, Scopes{},
             nothing},
    Resource{"disk", "disk in use, with the next dump", disk, describe_bytes},
    // Latency is far noisier than the rest, so it is forecast less far ahead.
    Resource{"latency", "the longest waits, against the deadline", latency, describe_seconds,
             Scopes{}, nothing, 5, 0.25},
};

}  // namespace

std::span<const Resource> resources() { return table; }

std::optional<ResourceUsage> measure(std::string_view cause, const ServerReadings& readings) {
  return std::ranges::find(table, cause, &Resource::cause)->measure(readings);
}

std::optional<TableDoubling> doubling_past_limit(const Info& info) {
  const double keys = info.or_zero(InfoField::largest_table);
  if (keys < 1) return std::nullopt;
  const double capacity = table_capacity(info);
  const double bytes = doubling_bytes_per_key * capacity;
  const double bytes_per_key = info.or_zero(InfoField::used_memory) / info.or_zero(InfoField::keys);
  const double room_at_doubling = info.or_zero(InfoField::max_memory) -
                                  info.or_zero(InfoField::used_memory) -
                                  (capacity - keys) * bytes_per_key;
  if (room_at_doubling < 0 || bytes <= room_at_doubling) return std::nullopt;
  return TableDoubling{
      {keys, capacity}, bytes, room_at_doubling, (bytes - room_at_doubling) / bytes_per_key};
}

}  // namespace precog::models
