#pragma once

#include "agent/sampling/ping_prober.h"
#include "agent/sampling/sample_sink.h"
#include "models/sample.h"

namespace precog::agent {

// Finds the faults that only writes meet, with SETRANGE of an empty string. The server treats that
// as a write that may add memory, and it changes no key.
class WriteProber {
 public:
  WriteProber(asio::io_context& loop, ConnectionSettings& settings, const PingProber& ping_prober,
              SampleSink sink);

  // `send` says that it is time for the next probe.
  void tick(Instant now, bool is_primary, bool send);

 private:
  void probe();
  void on_reply(const Reply& reply);
  void report(models::WriteProbeResult outcome);

  PersistentConnection connection_;
  const PingProber& ping_prober_;
  SampleSink sink_;
  std::string shard_;
  std::uint32_t key_number_;
  std::optional<Instant> forbidden_at_;
  Instant probed_at_{};
  // PingProber::answers() when the probe was sent, and when the PING ahead of the write was
  // answered.
  std::uint64_t answers_at_send_ = 0;
  std::optional<std::uint64_t> answers_at_pong_;
  models::WriteProbeResult outcome_ = models::WriteProbeResult::unavailable;
};

}  // namespace precog::agent
