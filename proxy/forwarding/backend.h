#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/periodic_trigger.h"
#include "net/connect.h"
#include "proxy/forwarding/cut_gate.h"
#include "proxy/forwarding/pool.h"
#include "proxy/forwarding/stats.h"

namespace precog::proxy {

// Where a listener's calls go. It has no login, since each client brings its own.
struct BackendSettings {
  Endpoint server;
  std::optional<TlsContext> tls;
  Duration hold{};
};

// One thread's view of one listener's server: its pools, whether it can be reached, and the
// clients that wait for it.
class Backend {
 public:
  Backend(EventLoop& loop, BackendSettings settings, std::shared_ptr<Stats> stats);

  std::shared_ptr<Pool> pool(const Login& login);

  // False during an outage, and while many connections are opening, so that a storm of clients is
  // served by a few connections in turn.
  bool may_connect() const;
  // Null if the attempt failed at once.
  std::shared_ptr<Upstream> connect(Pool& pool);
  // For an Upstream. It always calls on_open_ended(), also if it is closed with no outcome.
  void on_opened();
  void on_open_failed(const ConnectionError& error);
  void on_open_ended();

  // Schedules `client` once, when it is worth asking again or else within 50 ms.
  void add_waiter(EventHandler& client) { waiters_.push_back(&client); }
  void remove_waiter(const EventHandler& client);
  void wake_waiters();
  // Rises each time that the waiters are woken.
  std::uint64_t wake_count() const { return wake_count_; }

  // Since when, and why, no connection can be opened.
  struct Outage {
    Instant since;
    std::string cause;
  };
  const std::optional<Outage>& outage() const { return outage_; }

  void update(BackendSettings settings);
  void tick();
  // Whether anything is still to be sent or answered.
  bool has_work() const;

  const BackendSettings& settings() const { return settings_; }
  EventLoop& loop() const { return loop_; }
  Stats& stats() const { return *stats_; }
  CutGate& gate() { return gate_; }

 private:
  void look_up();

  EventLoop& loop_;
  BackendSettings settings_;
  std::shared_ptr<Stats> stats_;
  CutGate gate_;

  PeriodicTrigger look_up_trigger_{1s};
  std::optional<Resolution> resolution_;
  std::vector<SocketAddress> addresses_;
  AddressRotation rotation_;
  int opening_ = 0;
  std::optional<Outage> outage_;
  PeriodicTrigger retry_trigger_{20ms};

  std::vector<EventHandler*> waiters_;
  PeriodicTrigger wake_trigger_{50ms};
  std::uint64_t wake_count_ = 1;
  std::map<Login, std::shared_ptr<Pool>> pools_;  // Last, since closing them calls back.
};

}  // namespace precog::proxy
