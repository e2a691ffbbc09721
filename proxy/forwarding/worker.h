#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <thread>
#include <unordered_map>

#include "proxy/forwarding/client.h"

namespace precog::proxy {

// What the workers of one proxy have in common.
struct BufferBudget {
  explicit BufferBudget(std::size_t workers) : used(workers), largest_client(workers) {}
  std::size_t total_used() const;

  std::atomic<std::size_t> limit = SIZE_MAX;
  // Each worker writes its own element of these.
  std::vector<Counter> used;
  std::vector<Counter> largest_client;
};

// A listener, as one worker serves it.
struct ListenerSettings {
  BackendSettings backend;
  std::optional<TlsContext> tls;  // For its clients.
  std::shared_ptr<Stats> stats;
};

// One thread, with its share of the clients and its own connections to the servers. Other threads
// call its public functions, which only post to it.
class Worker {
 public:
  Worker(std::size_t index, BufferBudget& budget);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // `listeners` is by address. The clients of a listener that is gone, or has another server, are
  // closed as their calls finish.
  void configure(std::map<std::string, ListenerSettings> listeners);
  void add_client(std::string listener, Descriptor socket);
  void follow(Verdict verdict);

  // Whether it has no client, and nothing left to send, since the last configure() with no
  // listeners.
  bool is_drained() const { return is_drained_; }

 private:
  struct Listener {
    std::shared_ptr<Backend> backend;
    std::optional<TlsContext> tls;
  };

  void run(const std::stop_token& stop);
  void apply(std::map<std::string, ListenerSettings> listeners);
  void tick();
  void enforce_budget();

  const std::size_t index_;
  BufferBudget& budget_;
  EventLoop loop_;
  std::map<std::string, Listener> listeners_;
  std::vector<std::shared_ptr<Backend>> backends_;  // With those that are still finishing.
  std::unordered_map<Client*, std::unique_ptr<Client>> clients_;
  std::vector<Client*> closed_;
  PeriodicTrigger client_trigger_{200ms};
  std::size_t peak_buffered_ = 0;
  std::atomic<bool> is_drained_ = false;
  std::jthread thread_;
};

}  // namespace precog::proxy
