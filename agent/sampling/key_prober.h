#pragma once

#include "agent/sampling/ping_prober.h"
#include "agent/sampling/probe_keys.h"
#include "agent/sampling/sample_sink.h"
#include "models/sample.h"

namespace precog::agent {

// Finds the faults that only calls with a key meet, and reports with WriteProbeResult and
// KeyProbeResult samples. It writes with SETRANGE of an empty string, which the server treats as a
// write that may add memory, and which changes no key. A GET counts as a keyspace miss, and one
// server that takes writes also serves reads. So it reads only when a write has failed or cannot be
// sent, and once on each new connection to a proxy. It opens no connection, but is given new ones.
class KeyProber {
 public:
  KeyProber(asio::io_context& loop, ConnectionSettings& settings, const PingProber& ping_prober,
            SampleSink sink);

  // `due` says that it is time for the next routine probe.
  void tick(Instant now, const models::Info& info, bool may_write, bool due);
  // Call for each Tick in which a PING was answered.
  void on_answered_tick();
  // Call in place of tick() while the server does not serve.
  void stop();

  // Whether it has no connection and should not wait for the next routine one.
  bool wants_connection() const;
  // Takes over a new connection, if it has a use for one.
  void offer(PersistentConnection& connection);

 private:
  using Kind = models::KeyProbeResult::Kind;

  // What INFO and earlier replies call for.
  struct Plan {
    bool is_known = false;  // INFO gives a role, so this is one server and not a proxy for several.
    bool writes = false;
    bool reads = false;         // In place of writing.
    bool needs_slots = false;   // A Cluster primary's slots, to find a key of its own.
    bool guesses_slot = false;  // The slots are needed, but the server does not give them.
    std::string_view doubt;     // Why finding no fault would prove too little, if it would.
    bool is_needed() const { return writes || reads || needs_slots; }
  };
  // Whether the server lets the agent run a command.
  struct Permission {
    const char* command;
    const char* loss;  // What is missed without it.
    std::optional<Instant> denied_at;
    bool holds(Instant now) const;
  };

  Plan plan_for(Instant now, const models::Info& info, bool may_write) const;
  bool writes_are_refused() const;
  bool is_time_to_probe(Instant now, bool due) const;
  void probe(Instant now);
  void send(std::initializer_list<std::string_view> command,
            PersistentConnection::ReplyHandler handler, PersistentConnection::Callback on_lost);
  void ask_slots();
  void read();
  void write();
  void on_read(const Reply& reply);
  void on_write(const Reply& reply);
  bool is_held() const;

  void deny(Permission& permission);
  bool handle_cluster_error(const Reply& reply);
  void succeed(models::WriteProbeResult outcome);
  void fail(Kind kind, std::string failure, std::optional<models::WriteProbeResult> refusal = {});
  void fail_write(std::string failure, std::optional<models::WriteProbeResult> refusal = {});
  models::KeyProbeResult unless_in_doubt(Kind kind) const;
  void report(models::WriteProbeResult outcome, models::KeyProbeResult result);

  PersistentConnection connection_;
  const PingProber& ping_prober_;
  SampleSink sink_;
  RedisAddress address_;
  ProbeKeys keys_;
  Plan plan_;
  Permission get_{"GET", "it cannot be told whether reads fail too"};
  Permission setrange_{"the write probe", "faults of writes alone are judged from INFO"};
  Permission nodes_{"CLUSTER NODES", "a key of its own slots must be guessed"};

  std::optional<bool> has_slots_;  // Unset until CLUSTER NODES has said.
  bool was_redirected_ = false;    // Ever. It shows a Cluster node where INFO does not.
  int redirects_ = 0;              // In a row.
  bool ever_served_ = false;
  bool is_new_connection_ = false;           // No probe has been sent on it.
  std::optional<std::string> read_failure_;  // Of the latest probe.
  std::string failure_;

  Instant connected_at_{};  // When it last had a connection.
  Instant probed_at_{};
  int ticks_waited_ = 0;
  // PingProber::answers() when the PING ahead of the write was answered.
  std::optional<std::uint64_t> answers_at_pong_;

  models::WriteProbeResult outcome_ = models::WriteProbeResult::unavailable;
  models::KeyProbeResult result_;
};

}  // namespace precog::agent
