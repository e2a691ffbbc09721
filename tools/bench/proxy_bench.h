#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "redis/blocking_connection.h"
#include "tools/lab/redis_server.h"

namespace precog::bench {

// A program that serves the Redis protocol on a port of its own.
class ProxyProcess {
 public:
  enum class Program : std::uint8_t { precog, haproxy, twemproxy };

  // Returns once it takes connections.
  ProxyProcess(Program program, const lab::RedisServer& redis);

  std::uint16_t port() const { return port_.number(); }
  lab::Process& process() { return *process_; }
  BlockingConnection connect() const;

 private:
  lab::ScratchDirectory directory_;
  lab::ReservedPort port_;
  std::optional<lab::Process> process_;
};

// Runs the rows whose names contain `filter`.
void compare_proxies(const std::string& filter);
void measure_idle_clients();
void soak_proxy(std::chrono::seconds length);

}  // namespace precog::bench
