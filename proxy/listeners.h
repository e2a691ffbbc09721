#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "agent/serving/acceptor.h"
#include "proxy/forwarding/worker.h"
#include "proxy/options.h"

namespace precog::proxy {

// One listener's figures, with an element for each worker.
using ListenerStats = std::vector<std::shared_ptr<Stats>>;

// Loads the TLS files of each listener, by its address. Throws std::invalid_argument.
std::map<std::string, ListenerSettings> listener_settings(const ProxyOptions& options);

// The listening sockets, and the workers that their clients are dealt to in turn.
class Listeners {
 public:
  explicit Listeners(std::size_t threads);

  // Throws std::exception, and changes nothing, if a file or an address cannot be used.
  void configure(const ProxyOptions& options);
  // Stops listening, and closes each client as its calls finish.
  void finish();

  // Any thread may call these.
  void follow(const Verdict& verdict);
  bool have_finished() const;
  std::size_t buffered_bytes() const;
  std::map<std::string, ListenerStats> stats() const;

 private:
  BufferBudget budget_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::atomic<std::size_t> next_worker_ = 0;
  std::map<std::string, std::unique_ptr<agent::Acceptor>> acceptors_;

  mutable std::mutex mutex_;
  std::map<std::string, ListenerStats> stats_;
};

}  // namespace precog::proxy
