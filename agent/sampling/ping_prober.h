#pragma once

#include <array>
#include <utility>

#include "agent/sampling/persistent_connection.h"
#include "agent/sampling/probe_timer.h"
#include "agent/sampling/sample_sink.h"
#include "common/periodic_trigger.h"
#include "host/local_process.h"
#include "models/sample.h"

namespace precog::agent {

// Keeps one PING outstanding, and reports on it with ConnectionStatus, ProbePending and ProbeReply
// samples. A late probe is repeated on the other connection, and a reply on either ends it.
class PingProber {
 public:
  PingProber(PersistentConnection& first, PersistentConnection& second, const LocalProcess& process,
             SampleSink sink, std::function<void()> on_probe_end);

  void tick(Instant now, bool may_begin);
  // Emits a ProbePending sample if the unanswered probe is old enough for the next one.
  void check();
  std::optional<Instant> next_check() const;

  // Rises with each answered probe.
  std::uint64_t answers() const { return answers_; }
  // Sums up the probes since the last call.
  models::Tick take_tick() { return std::exchange(tick_, {}); }
  bool serving() const;
  models::ConnectionStatus::Kind status() const { return status_.kind; }
  // Whether the probe has waited so long that its connections may be dead.
  bool is_stuck() const;
  // Forgets the probe, whose connections are gone, and reports the reason.
  void interrupt(models::ConnectionStatus status);

 private:
  struct Probe {
    Instant sent_at;
    ProbeTimer timer;
    Duration age{};  // At the last check.
    Duration reconnect_at_age;
    bool second_connection_silent = false;
    // For each connection: its generation when the probe was sent on it, and the probe's age then.
    std::array<std::optional<std::uint64_t>, 2> sent_on;
    std::array<Duration, 2> sent_at_age{};
    std::optional<models::MainThread> first_reading;
  };

  void begin();
  void send_on(std::size_t index);
  bool is_sent_on(std::size_t index) const;
  bool second_connection_silent() const;
  std::optional<models::MainThread> read_main_thread();
  void on_reply(std::uint64_t number, const Reply& reply);
  void note_round_trip(Instant now, Duration round_trip);
  void on_failure(std::size_t index, const ConnectionError& error);
  void replace_dead_connection(Instant now);
  void report(models::ConnectionStatus status);

  std::array<PersistentConnection*, 2> connections_;
  const LocalProcess& process_;
  SampleSink sink_;
  std::function<void()> on_probe_end_;

  std::optional<Probe> probe_;
  std::uint64_t probe_number_ = 0;
  std::uint64_t answers_ = 0;
  models::Tick tick_;
  bool last_was_late_ = false;
  Instant quiet_until_{};
  Instant protocol_error_until_{};
  Instant answering_since_{};
  models::ConnectionStatus status_;

  // The fastest round trip of this period and the last, which is taken as the network's share of
  // each probe.
  std::optional<Duration> fastest_;
  Duration fastest_lately_ = Duration::max();
  PeriodicTrigger fastest_period_{30s};
};

}  // namespace precog::agent
