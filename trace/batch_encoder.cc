#include "trace/batch_codec.h"
#include "trace/learned_state_codec.h"
#include "trace/record_framing.h"
#include "trace/stored_enums.h"

namespace precog::trace {
namespace {

using namespace models;
using Wire = stored::Batch;

void store_outcome(const auto& outcome, auto& out) {
  const auto& [kind, detail] = outcome;
  out.set_kind(stored_as(kind));
  out.set_detail(detail);
}

// Appends a sample to the columns of its kind. Each sample is unpacked by a structured binding, so
// that adding a member without storing it is a compile error.
struct ColumnWriter {
  Wire& wire;
  DeltaBase::Shard& last;

  Wire::Kind operator()(const Tick& tick) const {
    [[maybe_unused]] const auto& [answered, on_time, round_trip_sum] = tick;
    return answered ? Wire::TICK_ANSWERED : Wire::TICK_UNANSWERED;
  }

  Wire::Kind operator()(const ProbePending& pending) const {
    const auto& [age, both_silent, thread] = pending;
    wire.add_silence_age_us(age.count());
    wire.add_thread(thread ? stored_as(thread->state) : Wire::THREAD_UNREAD);
    if (thread) {
      const auto& [state, cpu_time, io_calls] = *thread;
      wire.add_thread_cpu_us(cpu_time.count());
      wire.add_thread_io_calls(io_calls.value_or(-1));
    }
    return both_silent ? Wire::SILENCE_WITNESSED : Wire::SILENCE;
  }

  Wire::Kind operator()(const ProbeReply& reply) const {
    const auto& [delay] = reply;
    wire.add_answer_delay_us(delay.count());
    return Wire::ANSWER;
  }

  Wire::Kind operator()(const ConnectionStatus& status) const {
    store_outcome(status, *wire.add_contact());
    return Wire::CONTACT;
  }

  Wire::Kind operator()(const NewClientStatus& new_client) const {
    const auto& [status] = new_client;
    store_outcome(status, *wire.add_new_client());
    return Wire::NEW_CLIENT;
  }

  Wire::Kind operator()(const KeyProbeResult& result) const {
    store_outcome(result, *wire.add_key_probe());
    return Wire::KEY_PROBE;
  }

  Wire::Kind operator()(WriteProbeResult probe) const {
    wire.add_write_probe(stored_as(probe));
    return Wire::WRITE_PROBE;
  }

  Wire::Kind operator()(const Info& info) const {
    const auto& [values] = info;
    const int before = wire.info_field_size();
    for (std::size_t field = 0; field < values.size(); ++field) {
      if (values[field] == last.info.values[field]) continue;
      wire.add_info_field(field);
      wire.add_info_rise(values[field].value_or(-1) - last.info.values[field].value_or(-1));
    }
    wire.add_info_changes(wire.info_field_size() - before);
    last.info = info;
    return Wire::INFO;
  }

  Wire::Kind operator()(const ServerConfig& settings) const {
    [[maybe_unused]] const auto& [rules, percentage, min_size, min_replicas, normal, replica,
                                  pubsub, normal_soft, replica_soft, pubsub_soft, directory,
                                  dump_file] = settings;
    auto& out = *wire.add_settings();
    for (const auto& [seconds, changes] : rules) {
      auto& rule = *out.add_save_rules();
      rule.set_seconds(seconds);
      rule.set_changes(changes);
    }
    out.set_rewrite_percentage(percentage);
    out.set_rewrite_min_size(min_size);
    out.set_min_replicas(min_replicas);
    out.set_normal_buffer_limit(normal);
    out.set_replica_buffer_limit(replica);
    out.set_pubsub_buffer_limit(pubsub);
    out.set_normal_soft_limit(normal_soft);
    out.set_replica_soft_limit(replica_soft);
    out.set_pubsub_soft_limit(pubsub_soft);
    return Wire::SETTINGS;
  }

  Wire::Kind operator()(const HostStats& host) const {
    const auto& [memory_free, disk_size, disk_free, dump_size, faults, throttled, steal] = host;
    auto& out = *wire.add_host();
    if (memory_free) out.set_memory_free(*memory_free);
    if (disk_size) out.set_disk_size(*disk_size);
    if (disk_free) out.set_disk_free(*disk_free);
    if (dump_size) out.set_dump_size(*dump_size);
    if (faults) out.set_major_faults_per_second(*faults);
    if (throttled) out.set_throttled_percent(*throttled);
    if (steal) out.set_steal_percent(*steal);
    return Wire::HOST;
  }

  Wire::Kind operator()(const LatencyReport& report) const {
    const auto& [is_command, name, length, ago] = report;
    auto& out = *wire.add_report();
    out.set_is_command(is_command);
    out.set_name(name);
    out.set_length_us(length.count());
    if (ago) out.set_ago_us(ago->count());
    return Wire::REPORT;
  }

  Wire::Kind operator()(const PrimaryOffset& primary) const {
    const auto& [offset, age] = primary;
    wire.add_primary_offset_age_us(age.count());
    wire.add_primary_offset_rise(offset - std::exchange(last.primary_offset, offset));
    return Wire::PRIMARY_OFFSET;
  }
};

}  // namespace

void BatchEncoder::add_field_names(stored::TraceHeader& header) {
  for (std::size_t field = 0; field < info_field_count; ++field) {
    header.add_info_fields(std::string{stored_as(static_cast<InfoField>(field))});
  }
}

Wire BatchEncoder::encode(const TraceBatch& batch) {
  Wire wire;
  for (const auto& [shard, name, at, state, deadline] : batch.starts) {
    auto& out = *wire.add_starts();
    out.set_shard(shard);
    out.set_name(name);
    out.set_at_us(to_microseconds(at));
    out.set_deadline_us(deadline.count());
    *out.mutable_memory() = trace::encode(state);
  }
  for (const auto& [shard, at, sample] : batch.events) {
    wire.add_kind(std::visit(ColumnWriter{wire, baseline_.shards[shard]}, sample));
    wire.add_shard(shard);
    wire.add_elapsed_us((at - std::exchange(baseline_.at, at)).count());
  }
  return wire;
}

}  // namespace precog::trace
