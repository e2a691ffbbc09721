#include "agent/sampling/sampler.h"

#include <utility>

#include "common/clock.h"

namespace precog::agent {
namespace {

using models::InfoField;

// The slow log's default threshold: a shorter stall leaves nothing to read.
constexpr Duration worth_explaining = 10ms;

}  // namespace

Sampler::Sampler(SamplingContext& context, ConnectionSettings settings, Instant phase,
                 SampleSink sink)
    : context_{context},
      settings_{std::move(settings)},
      sink_{std::move(sink)},
      probe_connection_{context.loop, settings_},
      poll_connection_{context.loop, settings_},
      ping_prober_{probe_connection_, poll_connection_, process_,
                   [this](const auto& sample) { on_ping_sample(sample); }, context.on_probe_end},
      poller_{process_, settings_.address.endpoint.name(),
              [this](const auto& sample) { on_polled(sample); }},
      write_prober_{context.loop, settings_, ping_prober_,
                    [this](const auto& sample) {
                      sink_(sample);
                      poller_.read_info_soon();
                    }},
      host_sampler_{context.loop, context.file_reader, process_, phase, sink_},
      tick_trigger_{models::tick_interval, phase} {}

Sampler::~Sampler() {
  if (listed_as_) context_.primaries.erase(*listed_as_);
}

void Sampler::poll(Instant now) {
  const bool due = tick_trigger_.due(now);
  // At maxclients, or after a password was rotated, a lost connection may stay lost, so polls then
  // share the probe's.
  const bool must_share = !poll_connection_.ready() && probe_connection_.has_replied();
  poller_.tick(now, must_share ? probe_connection_ : poll_connection_, due);
  write_prober_.tick(now, is_primary_ && context_.write_probe, due);
  if (!due) return;
  sink_(ping_prober_.take_tick());
  host_sampler_.tick(now, poller_.settings());
}

void Sampler::on_ping_sample(const models::Sample& sample) {
  sink_(sample);
  const auto* answer = std::get_if<models::ProbeReply>(&sample);
  if (answer != nullptr && answer->delay >= worth_explaining) poller_.read_reports_soon();
}

void Sampler::on_polled(const models::Sample& sample) {
  if (const auto* info = std::get_if<models::Info>(&sample)) {
    is_primary_ = (*info)[InfoField::is_replica] == 0;
    compare_offsets(*info);
  }
  sink_(sample);
}

void Sampler::compare_offsets(const models::Info& info) {
  const auto id = info[InfoField::replication_id];
  const auto offset = info[InfoField::replication_offset];
  const auto listing = is_primary_ && offset ? id : std::nullopt;
  if (listed_as_ && listed_as_ != listing) context_.primaries.erase(*listed_as_);
  listed_as_ = listing;
  if (listing) {
    context_.primaries[*id] = {*offset, clock_now()};
  } else if (id && context_.primaries.contains(*id)) {
    const auto& primary = context_.primaries[*id];
    if (std::exchange(primary_seen_at_, primary.at) != primary.at) {
      sink_(models::PrimaryOffset{primary.offset});
    }
  }
}

}  // namespace precog::agent
