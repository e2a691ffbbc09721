#include "trace/batch_codec.h"
#include "trace/learned_state_codec.h"
#include "trace/record_framing.h"
#include "trace/stored_enums.h"

namespace precog::trace {
namespace {

using namespace models;
using Wire = stored::Batch;

template <typename Column>
class Cursor {
 public:
  Cursor(const Column& column) : column_{column} {}
  const auto& next() {
    check_intact(position_ < column_.size());
    return column_[position_++];
  }

 private:
  const Column& column_;
  int position_ = 0;
};
template <typename Value>
using Numbers = Cursor<google::protobuf::RepeatedField<Value>>;
template <typename Message>
using Messages = Cursor<google::protobuf::RepeatedPtrField<Message>>;

std::optional<std::int64_t> optional_if(bool present, std::int64_t value) {
  return present ? std::optional{value} : std::nullopt;
}

std::int64_t add_delta(std::int64_t value, std::int64_t rise) {
  check_intact(!__builtin_add_overflow(value, rise, &value) && value >= -1);
  return value;
}

template <typename Outcome>
Outcome outcome_from(const auto& in) {
  using Kind = Outcome::Kind;
  return {value_stored_as<Kind>(in.kind()).value_or(Kind::none), in.detail()};
}

ServerConfig settings_from(const stored::Settings& in) {
  ServerConfig settings{.rewrite_percentage = in.rewrite_percentage(),
                        .rewrite_min_size = in.rewrite_min_size(),
                        .min_replicas = in.min_replicas(),
                        .normal_buffer_limit = in.normal_buffer_limit(),
                        .replica_buffer_limit = in.replica_buffer_limit(),
                        .pubsub_buffer_limit = in.pubsub_buffer_limit(),
                        .normal_soft_limit = in.normal_soft_limit(),
                        .replica_soft_limit = in.replica_soft_limit(),
                        .pubsub_soft_limit = in.pubsub_soft_limit()};
  for (const auto& rule : in.save_rules()) {
    settings.save_rules.push_back({.seconds = rule.seconds(), .changes = rule.changes()});
  }
  return settings;
}

HostStats host_from(const stored::Host& in) {
  return {.memory_free = optional_if(in.has_memory_free(), in.memory_free()),
          .disk_size = optional_if(in.has_disk_size(), in.disk_size()),
          .disk_free = optional_if(in.has_disk_free(), in.disk_free()),
          .dump_size = optional_if(in.has_dump_size(), in.dump_size()),
          .major_faults_per_second =
              optional_if(in.has_major_faults_per_second(), in.major_faults_per_second()),
          .throttled_percent = optional_if(in.has_throttled_percent(), in.throttled_percent()),
          .steal_percent = optional_if(in.has_steal_percent(), in.steal_percent())};
}

LatencyReport report_from(const stored::Report& in) {
  return {.is_command = in.is_command(),
          .name = in.name(),
          .length = duration_from(in.length_us()),
          .ago = in.has_ago_us() ? std::optional{duration_from(in.ago_us())} : std::nullopt};
}

// Reads successive samples, each from the columns of its kind.
struct ColumnReader {
  const Wire& wire;
  const std::vector<std::optional<InfoField>>& fields;

  Numbers<std::int64_t> silence_age{wire.silence_age_us()};
  Numbers<int> thread{wire.thread()};
  Numbers<std::int64_t> thread_cpu{wire.thread_cpu_us()};
  Numbers<std::int64_t> thread_io_calls{wire.thread_io_calls()};
  Numbers<std::uint32_t> info_changes{wire.info_changes()};
  Numbers<std::uint32_t> info_field{wire.info_field()};
  Numbers<std::int64_t> info_rise{wire.info_rise()};
  Numbers<std::int64_t> answer_delay{wire.answer_delay_us()};
  Numbers<int> write_probe{wire.write_probe()};
  Numbers<std::int64_t> primary_offset_rise{wire.primary_offset_rise()};
  Numbers<std::int64_t> primary_offset_age{wire.primary_offset_age_us()};
  Messages<stored::Contact> contact{wire.contact()};
  Messages<stored::Contact> new_client{wire.new_client()};
  Messages<stored::KeyProbe> key_probe{wire.key_probe()};
  Messages<stored::Settings> settings{wire.settings()};
  Messages<stored::Host> host{wire.host()};
  Messages<stored::Report> report{wire.report()};

  // Returns false if this release does not know the kind.
  bool read(int kind, DeltaBase::Shard& last, Sample& sample) {
    switch (kind) {
      case Wire::TICK_ANSWERED:
      case Wire::TICK_UNANSWERED: sample = Tick{kind == Wire::TICK_ANSWERED}; break;
      case Wire::SILENCE:
      case Wire::SILENCE_WITNESSED: sample = read_pending(kind == Wire::SILENCE_WITNESSED); break;
      case Wire::ANSWER: sample = ProbeReply{duration_from(answer_delay.next())}; break;
      case Wire::CONTACT: sample = outcome_from<ConnectionStatus>(contact.next()); break;
      case Wire::NEW_CLIENT:
        sample = NewClientStatus{outcome_from<ConnectionStatus>(new_client.next())};
        break;
      case Wire::KEY_PROBE: sample = outcome_from<KeyProbeResult>(key_probe.next()); break;
      case Wire::WRITE_PROBE:
        sample = value_stored_as<WriteProbeResult>(write_probe.next())
                     .value_or(WriteProbeResult::unavailable);
        break;
      case Wire::INFO: sample = apply_info_changes(last.info); break;
      case Wire::SETTINGS: sample = settings_from(settings.next()); break;
      case Wire::HOST: sample = host_from(host.next()); break;
      case Wire::REPORT: sample = report_from(report.next()); break;
      case Wire::PRIMARY_OFFSET:
        last.primary_offset = add_delta(last.primary_offset, primary_offset_rise.next());
        sample = PrimaryOffset{last.primary_offset, wire.primary_offset_age_us().empty()
                                                        ? 0us
                                                        : duration_from(primary_offset_age.next())};
        break;
      default: return false;
    }
    return true;
  }

  ProbePending read_pending(bool both_silent) {
    ProbePending pending{duration_from(silence_age.next()), both_silent};
    check_intact(pending.age > 0us);
    const int stored_state = thread.next();
    if (stored_state == Wire::THREAD_UNREAD) return pending;
    const Duration cpu_time = duration_from(thread_cpu.next());
    const std::int64_t calls = thread_io_calls.next();
    if (const auto state = value_stored_as<ThreadState>(stored_state)) {
      pending.thread = MainThread{*state, cpu_time, optional_if(calls != -1, calls)};
    }
    return pending;
  }

  const Info& apply_info_changes(Info& info) {
    for (auto left = info_changes.next(); left > 0; --left) {
      const std::uint32_t index = info_field.next();
      const std::int64_t rise = info_rise.next();
      check_intact(index < fields.size());
      if (!fields[index]) continue;
      const std::int64_t value = add_delta(info[*fields[index]].value_or(-1), rise);
      info[*fields[index]] = optional_if(value >= 0, value);
    }
    return info;
  }
};

}  // namespace

BatchDecoder::BatchDecoder(const stored::TraceHeader& header) {
  for (const std::string& name : header.info_fields()) {
    check_intact(!name.empty());
    fields_.push_back(value_stored_as<InfoField>(name));
  }
}

void BatchDecoder::decode(const Wire& wire, TraceBatch& batch) {
  batch.starts.clear();
  for (const auto& in : wire.starts()) {
    check_intact(in.deadline_us() >= 0);
    batch.starts.push_back({in.shard(), in.name(), instant_from(in.at_us()),
                            trace::decode(in.memory()), duration_from(in.deadline_us())});
    baseline_.shards.try_emplace(in.shard());
  }

  check_intact(wire.shard_size() == wire.kind_size() && wire.elapsed_us_size() == wire.kind_size());
  ColumnReader columns{wire, fields_};
  std::size_t count = 0;
  for (int i = 0; i < wire.kind_size(); ++i) {
    const auto last = baseline_.shards.find(wire.shard(i));
    const auto elapsed = static_cast<std::int64_t>(wire.elapsed_us(i));
    check_intact(last != baseline_.shards.end() && elapsed >= 0);
    baseline_.at = instant_from(add_delta(to_microseconds(baseline_.at), elapsed));
    // Events are large, so reuse those of the previous batch.
    Event& event = count < batch.events.size() ? batch.events[count] : batch.events.emplace_back();
    event.shard = wire.shard(i);
    event.at = baseline_.at;
    if (columns.read(wire.kind(i), last->second, event.sample)) ++count;
  }
  batch.events.resize(count);
}

}  // namespace precog::trace
