#pragma once

#include <functional>
#include <random>

#include "tools/lab/agent_process.h"
#include "tools/lab/redis_server.h"

// Real servers under a workload, watched by real agents that record.
namespace precog::bench {

// One server, and what a workload may do to it. Lengths are drawn evenly between two bounds, in ms.
class WorkloadServer {
 public:
  WorkloadServer(const std::vector<std::string>& server_arguments, std::uint32_t seed);

  bool happens(double probability) { return draw(0, 1) < probability; }
  void rest(double least, double most);
  void script(double least, double most);
  void sleep(double least, double most);
  void freeze(double least, double most);
  // Starts redis-benchmark, unless it is running.
  void load(std::vector<std::string> arguments);

  lab::RedisServer redis;

 private:
  double draw(double least, double most);

  std::mt19937 random_;
  std::optional<lab::Process> load_;
};

struct Workload {
  std::function<void(WorkloadServer&)> step;  // Repeated on each shard, on a thread of its own.
  std::vector<std::string> server_arguments;
  int shards = 1;
};

// Runs the workload under one agent for each list of arguments, and returns their logs.
std::vector<std::string> run_workload(const Workload& workload, std::chrono::seconds duration,
                                      const std::vector<std::vector<std::string>>& agents,
                                      std::uint32_t seed);

}  // namespace precog::bench
