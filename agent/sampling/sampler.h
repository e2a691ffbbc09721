#pragma once

#include <asio/thread_pool.hpp>
#include <unordered_map>

#include "agent/sampling/host_sampler.h"
#include "agent/sampling/key_prober.h"
#include "agent/sampling/new_client_prober.h"
#include "agent/sampling/ping_prober.h"
#include "agent/sampling/poller.h"
#include "agent/sampling/sample_sink.h"
#include "common/periodic_trigger.h"
#include "models/sample.h"

namespace precog::agent {

// What the samplers of one agent have in common.
struct SamplingContext {
  struct Progress {
    std::int64_t offset = 0;
    Instant at;  // When the primary was asked.
  };

  asio::io_context& loop;
  asio::thread_pool& file_reader;
  bool write_probe = true;
  std::function<void()> on_probe_end;
  // The latest offset of each primary, by replication id, for its replicas to compare with.
  std::unordered_map<std::int64_t, Progress> primaries;
};

// Makes all the samples of one shard. It runs on the event loop and never blocks it.
class Sampler {
 public:
  // Ticks, INFO and write probes fall due every 100 ms from `phase`.
  Sampler(SamplingContext& context, ConnectionSettings settings, Instant phase, SampleSink sink);
  Sampler(const Sampler&) = delete;
  ~Sampler();

  // In two parts, so that no shard's probe waits for another's slower work.
  void probe(Instant now);
  void poll(Instant now);

  // For connections made from now on.
  void set_connection_settings(ConnectionSettings settings) { settings_ = std::move(settings); }

  void check() { ping_prober_.check(); }
  std::optional<Instant> next_check() const { return ping_prober_.next_check(); }

 private:
  bool has_spare_slots() const;
  void greet(PersistentConnection& connection);
  void reconnect(Instant at, const PersistentConnection* like = nullptr);
  void on_ping_sample(const models::Sample& sample);
  void on_polled(const models::Sample& sample);
  void on_info(const models::Info& info);
  void give_back_slot(PersistentConnection& connection, Instant now);
  void on_new_connection(PersistentConnection& connection, bool has_moved);
  void compare_offsets(const models::Info& info);

  SamplingContext& context_;
  ConnectionSettings settings_;
  SampleSink sink_;
  PersistentConnection probe_connection_;
  PersistentConnection poll_connection_;
  LocalProcess process_;
  PingProber ping_prober_;
  Poller poller_;
  KeyProber key_prober_;
  NewClientProber new_client_prober_;
  HostSampler host_sampler_;

  PeriodicTrigger tick_trigger_;
  // With TLS, a PING on every 5 ms tick would cost the server more than 1% of a core.
  PeriodicTrigger tls_probe_trigger_{10ms};
  bool is_primary_ = false;
  PersistentConnection* newest_connection_ = nullptr;  // If it was opened since the last INFO.
  std::optional<std::int64_t> listed_as_;              // In the context's primaries.
  Instant primary_seen_at_{};
};

}  // namespace precog::agent
