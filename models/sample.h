#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/time.h"
#include "models/info.h"

// Samples are the models' only input. What is sampled, and when, never depends on the verdicts, so
// a trace can be replayed with other parameters.
namespace precog::models {

inline constexpr Duration tick_interval = 100ms;
// A probe is late once it is this much slower than the shard's fastest round trip.
inline constexpr Duration late_after = 1ms;

// Sent every tick_interval, whatever state the shard is in.
struct Tick {
  bool answered = false;  // Whether any probe was answered since the last Tick.
  // The count and total round trip of the probes answered on time. Both are only for display: no
  // model reads them, and traces do not store them.
  int on_time = 0;
  Duration round_trip_sum{};
  bool operator==(const Tick&) const = default;
};

enum class ThreadState : std::uint8_t { runnable, sleeping, disk_wait, stopped, exiting };

struct MainThread {
  ThreadState state = ThreadState::runnable;
  // Both counts start from zero at the first reading of each late probe.
  Duration cpu_time{};
  std::optional<std::int64_t> io_calls;
  bool operator==(const MainThread&) const = default;
};

// The probe is still unanswered. Sent at fixed ages of the probe. An age excludes the network's
// round trip and any time for which the agent itself was paused.
struct ProbePending {
  Duration age{};
  bool second_connection_silent = false;  // Whether a second connection is silent too.
  std::optional<MainThread> thread;
  bool operator==(const ProbePending&) const = default;
};

// The age at which the next ProbePending is due. The steps are short at the ages where cuts are
// made, and longer later so that a long stall costs few samples.
inline Duration next_pending_age(Duration age) {
  const Duration step = age < 4ms ? 1ms : age < 40ms ? 2ms : age < 250ms ? 5ms : 50ms;
  return (age / step + 1) * step;
}

// The reply to a late probe, or to the first punctual probe after a late one.
struct ProbeReply {
  Duration delay{};
  bool operator==(const ProbeReply&) const = default;
};

// The state of the probe's connection and of the server's replies. Sent when it changes.
struct ConnectionStatus {
  enum class Kind : std::uint8_t {
    none,  // No outcome yet.
    serving,
    loading,
    busy,
    primary_down,  // MASTERDOWN
    save_failed,   // MISCONF
    full,          // maxclients
    refused,
    unreachable,
    dropped,  // It accepts connections and closes them.
    auth,
    denied,  // It refuses PING to this user.
    dns,
    tls,
    protocol,
    local,      // A fault in the agent, such as having no file descriptors left.
    last_slot,  // The agent has hung up, so as to leave the last connection slot to others.
  };
  Kind kind = Kind::none;
  std::string detail;
  bool operator==(const ConnectionStatus&) const = default;
};

// What became of the agent's latest attempt to connect and log in afresh, while its open
// connections are served. Sent when it changes.
struct NewClientStatus {
  ConnectionStatus status;  // `none` when no attempt is being made.
  bool operator==(const NewClientStatus&) const = default;
};

// How calls that name a key fare, apart from the faults in WriteProbeResult. Sent when it changes.
struct KeyProbeResult {
  enum class Kind : std::uint8_t {
    none,  // No such call is needed, or none has been answered lately.
    served,
    cluster_down,
    cluster_read_only,  // The Cluster is down, and has cluster-allow-reads-when-down.
    // These five are for other errors, and for calls that get no answer although PING does.
    calls_fail,
    reads_fail,
    writes_fail,
    some_keys_fail,  // As behind a proxy that has lost one of its servers.
    never_served,    // So the server may only dislike the probe.
    denied,          // INFO cannot tell whether keys are served, and the agent may not try one.
  };
  Kind kind = Kind::none;
  std::string detail;
  bool operator==(const KeyProbeResult&) const = default;
};

// The outcome of a test write that changes no data. Sent when it changes.
enum class WriteProbeResult : std::uint8_t {
  unavailable,  // Not a primary, not permitted, or not yet tried.
  accepted,
  paused,
  out_of_memory,
  save_failed,
  too_few_replicas,
};

// From CONFIG GET. Zero means off, unlimited or unknown.
struct ServerConfig {
  struct SaveRule {
    std::int64_t seconds = 0;
    std::int64_t changes = 0;
    bool operator==(const SaveRule&) const = default;
  };
  std::vector<SaveRule> save_rules;
  std::int64_t rewrite_percentage = 0;
  std::int64_t rewrite_min_size = 0;
  std::int64_t min_replicas = 0;
  std::int64_t normal_buffer_limit = 0;
  std::int64_t replica_buffer_limit = 0;
  std::int64_t pubsub_buffer_limit = 0;
  // A client whose buffer stays over one of these for long enough is disconnected too.
  std::int64_t normal_soft_limit = 0;
  std::int64_t replica_soft_limit = 0;
  std::int64_t pubsub_soft_limit = 0;
  // Where the server saves. No model reads these two, and traces do not store them.
  std::string directory;
  std::string dump_file;
  bool operator==(const ServerConfig&) const = default;
};

// From /proc and the cgroup, once a second, when the server is on this machine. Sizes are in bytes.
struct HostStats {
  // What is left before the host or a cgroup runs out.
  std::optional<std::int64_t> memory_free;
  std::optional<std::int64_t> disk_size;
  std::optional<std::int64_t> disk_free;
  std::optional<std::int64_t> dump_size;
  std::optional<std::int64_t> major_faults_per_second;
  std::optional<std::int64_t> throttled_percent;
  std::optional<std::int64_t> steal_percent;
  bool operator==(const HostStats&) const = default;
};

// A new entry in the slow log or in LATENCY LATEST.
struct LatencyReport {
  bool is_command = false;
  std::string name;  // The command's name without its arguments, or the latency event's name.
  Duration length{};
  // The entry's age, if it dates from before the agent was watching.
  std::optional<Duration> ago;
  bool operator==(const LatencyReport&) const = default;
};

// The replication offset of a replica's primary. Sent only when the agent watches both.
struct PrimaryOffset {
  std::int64_t offset = 0;
  Duration age{};  // Since the primary was asked for it.
  bool operator==(const PrimaryOffset&) const = default;
};

using Sample = std::variant<Tick, ProbePending, ProbeReply, ConnectionStatus, WriteProbeResult,
                            Info, ServerConfig, HostStats, LatencyReport, PrimaryOffset,
                            NewClientStatus, KeyProbeResult>;

}  // namespace precog::models
