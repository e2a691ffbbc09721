#include "agent/sampling/write_prober.h"

#include <format>
#include <random>
#include <utility>

#include "agent/log.h"
#include "common/clock.h"

namespace precog::agent {
namespace {

using models::WriteProbeResult;

// A write counts as paused once this many later PINGs have been answered.
constexpr std::uint64_t answers_to_confirm_pause = 4;
// Reconnect after this long, so that a socket which dies during a pause cannot make the pause seem
// to go on.
constexpr Duration reconnect_after = 2s;
// Callers are turned away until a probe finds that the fault is over.
constexpr Duration probe_gap_in_fault = 25ms;

}  // namespace

WriteProber::WriteProber(asio::io_context& loop, ConnectionSettings& settings,
                         const PingProber& ping_prober, SampleSink sink)
    : connection_{loop, settings},
      ping_prober_{ping_prober},
      sink_{std::move(sink)},
      shard_{settings.address.endpoint.name()},
      key_number_{std::random_device{}()} {
  connection_.on_failure([this](const ConnectionError&) { report(WriteProbeResult::unavailable); });
}

void WriteProber::tick(Instant now, bool is_primary, bool send) {
  const bool forbidden = forbidden_at_ && now - *forbidden_at_ < retry_refused_command_after;
  if (forbidden || !is_primary || !ping_prober_.serving()) {
    connection_.close();
    report(WriteProbeResult::unavailable);
    return;
  }
  connection_.maintain(now);
  const bool refused =
      outcome_ != WriteProbeResult::accepted && outcome_ != WriteProbeResult::unavailable;
  send |= refused && now - probed_at_ >= probe_gap_in_fault;
  if (connection_.idle() && (send || !connection_.has_replied())) {
    probed_at_ = now;
    probe();
  }

  const auto since = connection_.waiting_since();
  if (!since) return;
  const bool held =
      answers_at_pong_ && ping_prober_.answers() >= *answers_at_pong_ + answers_to_confirm_pause;
  if (held && outcome_ != WriteProbeResult::paused && !connection_.has_input())
    report(WriteProbeResult::paused);
  const bool overtaken = ping_prober_.answers() >= answers_at_send_ + answers_to_confirm_pause;
  if (overtaken && now - *since > reconnect_after) {
    if (!held) report(WriteProbeResult::unavailable);
    connection_.close();
  }
}

// Both commands travel together, so a PONG alone shows that the socket works and the write is held.
void WriteProber::probe() {
  answers_at_send_ = ping_prober_.answers();
  answers_at_pong_.reset();
  connection_.queue({"PING"}, [this](const Reply&) { answers_at_pong_ = ping_prober_.answers(); });
  connection_.queue({"SETRANGE", std::format("precog:probe:{:x}", key_number_), "0", ""},
                    [this](const Reply& reply) { on_reply(reply); });
  connection_.flush();
}

void WriteProber::on_reply(const Reply& reply) {
  const auto code = reply.error_code();
  if (code == "OOM") return report(WriteProbeResult::out_of_memory);
  if (code == "MISCONF") return report(WriteProbeResult::save_failed);
  if (code == "NOREPLICAS") return report(WriteProbeResult::too_few_replicas);
  // In a cluster, another key may fall in one of this node's slots.
  if (code == "MOVED" || code == "ASK" || code == "CLUSTERDOWN") ++key_number_;
  if ((code == "NOPERM" || code == "ERR") && !std::exchange(forbidden_at_, clock_now())) {
    log::info(shard_ + " refuses the write probe, so faults of writes alone are judged from INFO");
  }
  report(reply.is_error() ? WriteProbeResult::unavailable : WriteProbeResult::accepted);
}

void WriteProber::report(WriteProbeResult outcome) {
  if (std::exchange(outcome_, outcome) != outcome) sink_(outcome);
}

}  // namespace precog::agent
