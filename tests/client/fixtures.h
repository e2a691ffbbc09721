#pragma once

#include <precog/store.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <future>

#include "redis/info.h"
#include "tests/support/verdicts.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"

namespace precog::test {

using lab::eventually;
using Status = Result::Status;
using Source = Result::Source;

// No agent, and a deadline that only bounds a failure.
inline StoreOptions options_for(std::vector<ShardAddresses> shards) {
  return {.shards = std::move(shards), .deadline = 20s, .gate = {.agents = {}}};
}

inline std::string info_field(const lab::RedisServer& redis, const std::string& field) {
  return std::string{precog::info_field(redis.call({"INFO"}).text, field)};
}

// Stops a process for as long as this lives.
class Freeze {
 public:
  explicit Freeze(lab::Process& process) : process_{process} { process_.freeze(); }
  ~Freeze() { process_.signal(SIGCONT); }

 private:
  lab::Process& process_;
};

// Renews a verdict for as long as the result lives, as an agent would.
inline std::jthread keep_applying(Gate& gate, const Verdict& verdict) {
  gate.apply(verdict);
  return std::jthread{[&gate, verdict](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(20ms)) gate.apply(verdict);
  }};
}

template <typename Work>
auto in_background(Work work) {
  return std::async(std::launch::async, std::move(work));
}

template <typename Value>
bool still_waits(const std::future<Value>& future) {
  return future.wait_for(50ms) == std::future_status::timeout;
}

inline std::optional<std::string> origin_of(std::string_view key, Deadline /*deadline*/) {
  return "origin of " + std::string{key};
}

}  // namespace precog::test
