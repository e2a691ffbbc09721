#include "agent/sampling/sampler.h"

#include <utility>

#include "agent/log.h"
#include "common/clock.h"
#include "models/reported_faults.h"

namespace precog::agent {
namespace {

using models::InfoField;

// The slow log's default threshold: a shorter stall leaves nothing to read.
constexpr Duration worth_explaining = 10ms;
// Each look at a server with one free slot takes that slot for a moment.
constexpr Duration retry_last_slot_after = 5s;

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
      key_prober_{context.loop, settings_, ping_prober_,
                  [this](const auto& sample) {
                    sink_(sample);
                    poller_.read_info_soon();
                  }},
      new_client_prober_{context.loop, settings_, phase, sink_,
                         std::bind_front(&Sampler::on_new_connection, this)},
      host_sampler_{context.loop, context.file_reader, process_, phase, sink_},
      tick_trigger_{models::tick_interval, phase} {
  for (PersistentConnection* connection : {&probe_connection_, &poll_connection_}) {
    connection->on_open([this, connection] { greet(*connection); });
  }
}

Sampler::~Sampler() {
  if (listed_as_) context_.primaries.erase(*listed_as_);
}

void Sampler::probe(Instant now) {
  const bool has_probe = probe_connection_.has_replied();
  const bool has_poll = poll_connection_.has_replied();
  if (!has_probe && !has_poll) poller_.forget_info();
  // One connection tries a server that does not answer. The other waits until slots are known to be
  // free, unless it is needed to tell a dead socket from a stall.
  const bool may_add = ping_prober_.is_stuck() || ((has_probe || has_poll) && has_spare_slots());
  probe_connection_.maintain(now, may_add || !has_poll);
  poll_connection_.maintain(now, may_add);

  // A server that was full is not called well on a connection that may have to be given back.
  using enum models::ConnectionStatus::Kind;
  const bool was_full = ping_prober_.status() == full || ping_prober_.status() == last_slot;
  const bool is_due = !settings_.address.tls || tls_probe_trigger_.due(now);
  ping_prober_.tick(now, is_due && (!was_full || poller_.info()));
}

void Sampler::poll(Instant now) {
  const bool due = tick_trigger_.due(now);
  // At maxclients, or after a password was rotated, a lost connection may stay lost, so polls then
  // share the probe's.
  PersistentConnection& connection =
      poll_connection_.has_replied() ? poll_connection_ : probe_connection_;
  poller_.tick(now, connection, due);
  if (ping_prober_.serving() && poller_.info()) {
    key_prober_.tick(now, *poller_.info(), context_.write_probe, due);
    if (key_prober_.wants_connection()) new_client_prober_.try_soon();
  } else {
    key_prober_.stop();
  }
  if (ping_prober_.serving() && has_spare_slots()) {
    new_client_prober_.tick(now, *poller_.info(), connection);
  } else {
    new_client_prober_.stop();
  }
  if (!due) return;
  const models::Tick tick = ping_prober_.take_tick();
  sink_(tick);
  if (tick.answered) {
    key_prober_.on_answered_tick();
    new_client_prober_.on_answered_tick();
  }
  host_sampler_.tick(now, poller_.settings());
}

bool Sampler::has_spare_slots() const {
  return poller_.info() && models::has_spare_slots(*poller_.info());
}

// A full server accepts a connection and then refuses it, so only a reply shows that one works.
void Sampler::greet(PersistentConnection& connection) {
  connection.queue({"PING"}, [this, &connection](const Reply&) {
    newest_connection_ = &connection;
    if (!poller_.info()) poller_.tick(clock_now(), connection, true);
  });
}

void Sampler::reconnect(Instant at, const PersistentConnection* like) {
  probe_connection_.restart(at, like);
  poll_connection_.restart(at, like);
}

void Sampler::on_ping_sample(const models::Sample& sample) {
  sink_(sample);
  const auto* answer = std::get_if<models::ProbeReply>(&sample);
  if (answer != nullptr && answer->delay >= worth_explaining) poller_.read_reports_soon();
}

void Sampler::on_polled(const models::Sample& sample) {
  if (const auto* info = std::get_if<models::Info>(&sample)) return on_info(*info);
  sink_(sample);
}

void Sampler::on_info(const models::Info& info) {
  const Instant now = clock_now();
  PersistentConnection* newest = std::exchange(newest_connection_, nullptr);
  if (newest != nullptr && models::free_slots(info).value_or(1) <= 0) {
    give_back_slot(*newest, now);
    return;
  }
  const bool was_primary = std::exchange(is_primary_, info[InfoField::is_replica] == 0);
  compare_offsets(info);
  sink_(info);
  if (!was_primary || is_primary_) return;
  // The address may be meant for whichever server is the primary. If this server has no slot for a
  // further connection to find that out, the agent's own must do.
  new_client_prober_.expect_move(now);
  if (!has_spare_slots()) reconnect(now);
}

// Whether a slot was the last shows only once the agent has taken it.
void Sampler::give_back_slot(PersistentConnection& connection, Instant now) {
  connection.restart(now + retry_last_slot_after, &connection);
  if (probe_connection_.has_replied() || poll_connection_.has_replied()) {
    poller_.read_info_soon();
    return;
  }
  reconnect(now + retry_last_slot_after, &connection);
  ping_prober_.interrupt({models::ConnectionStatus::Kind::last_slot});
}

void Sampler::on_new_connection(PersistentConnection& connection, bool has_moved) {
  if (has_moved) {
    log::info(settings_.address.endpoint.name() + " now leads to another server");
    reconnect(clock_now(), &connection);
    key_prober_.stop();
  } else {
    key_prober_.offer(connection);
  }
}

void Sampler::compare_offsets(const models::Info& info) {
  const auto id = info[InfoField::replication_id];
  const auto offset = info[InfoField::replication_offset];
  const auto listing = is_primary_ && offset ? id : std::nullopt;
  if (listed_as_ && listed_as_ != listing) context_.primaries.erase(*listed_as_);
  listed_as_ = listing;
  if (listing) {
    context_.primaries[*id] = {*offset, poller_.info_asked_at()};
  } else if (id && context_.primaries.contains(*id)) {
    const auto& primary = context_.primaries[*id];
    if (std::exchange(primary_seen_at_, primary.at) != primary.at) {
      sink_(models::PrimaryOffset{primary.offset, clock_now() - primary.at});
    }
  }
}

}  // namespace precog::agent
