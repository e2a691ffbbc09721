#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/this_host.h"
#include "subscription/grpc_transport.h"
#include "subscription/upstream_supervisor.h"

namespace precog::agent {

// Runs an UpstreamSupervisor on a thread, with the real clock and gRPC, and queues its events.
class UpstreamThread final : private UpstreamSupervisor::Owner {
 public:
  struct Batch {
    std::vector<UpstreamEvent> events;
    // When an upstream that watches shards last sent a message, on this host and on another.
    Instant nearby_contact = Instant::min();
    Instant remote_contact = Instant::min();
  };

  // `on_queued` is called on the thread whenever an event enters an empty queue.
  UpstreamThread(Dialer dialer, std::function<void()> on_queued);

  // Streams to addresses that stay are not disturbed.
  void reload(Dialer dialer);
  Batch take_batch();

 private:
  void run(const std::stop_token& stop);
  void apply_reload();

  bool is_nearby(const Endpoint& upstream) override;
  void on_event(UpstreamEvent event) override;
  void on_contact(bool nearby, Instant at) override;
  void log_failure(const std::string& line) override;
  void log_recovery(const std::string& line) override;

  const std::function<void()> on_queued_;

  std::mutex mutex_;  // Guards the next two.
  Batch batch_;
  std::optional<Dialer> next_dialer_;

  GrpcTransport transport_;
  UpstreamSupervisor supervisor_;
  std::optional<ThisHost> this_host_;  // Read once for all the new addresses of one look-up.
  std::jthread thread_;                // Last, because it uses the rest.
};

}  // namespace precog::agent
