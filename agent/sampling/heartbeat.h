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

// Keeps one PING outstanding, and reports how it fares as Contact, Silence and Answer samples. A
// late probe is repeated on the second link, and an answer on either ends it.
class Heartbeat {
 public:
  Heartbeat(PersistentConnection& first, PersistentConnection& second, const LocalProcess& process,
            SampleSink sink, std::function<void()> on_probe_end);

  void tick(Instant now);
  // Reports the probe's silence if it has reached its next age.
  void check();
  std::optional<Instant> next_check() const;

  // Rises with each answered probe.
  std::uint64_t answers() const { return answers_; }
  // Sums up the probes since the last call.
  models::Tick take_tick() { return std::exchange(tick_, {}); }
  bool serving() const;

 private:
  struct Probe {
    Instant asked_at;
    ProbeTimer timer;
    Duration age{};  // At the last check.
    Duration reconnect_at_age;
    bool witnessed = false;
    // For each link: the connection that it was sent on, and the probe's age then.
    std::array<std::optional<std::uint64_t>, 2> sent_on;
    std::array<Duration, 2> sent_at_age{};
    std::optional<models::MainThread> first_reading;
  };

  void begin();
  void ask(std::size_t link);
  bool is_asked(std::size_t link) const;
  bool witnessed() const;
  std::optional<models::MainThread> read_main_thread();
  void on_reply(std::uint64_t number, const Reply& reply);
  void note_round_trip(Instant now, Duration round_trip);
  void on_failure(std::size_t link, const ConnectionError& error);
  void replace_dead_link(Instant now);
  void report(models::ConnectionStatus contact);

  std::array<PersistentConnection*, 2> links_;
  const LocalProcess& process_;
  SampleSink sink_;
  std::function<void()> on_probe_end_;

  std::optional<Probe> probe_;
  std::uint64_t probe_number_ = 0;
  std::uint64_t answers_ = 0;
  models::Tick tick_;
  bool last_was_late_ = false;
  Instant quiet_until_{};
  Instant distrusted_until_{};
  Instant answering_since_{};
  models::ConnectionStatus contact_;

  // The least of this period's round trips and of the last's: the network's share of each probe.
  std::optional<Duration> fastest_;
  Duration fastest_lately_ = Duration::max();
  PeriodicTrigger fastest_period_{30s};
};

}  // namespace precog::agent
