#include "tools/bench/workload.h"

#include <algorithm>
#include <csignal>
#include <deque>
#include <thread>

#include "common/clock.h"

namespace precog::bench {

WorkloadServer::WorkloadServer(const std::vector<std::string>& server_arguments, std::uint32_t seed)
    : redis{server_arguments}, random_{seed} {}

double WorkloadServer::draw(double least, double most) {
  return std::uniform_real_distribution{least, most}(random_);
}

void WorkloadServer::rest(double least, double most) {
  std::this_thread::sleep_for(1ms * draw(least, most));
}

void WorkloadServer::script(double least, double most) {
  redis.call({"EVAL", lab::busy_script, "0", std::to_string(1000 * draw(least, most))});
}

void WorkloadServer::sleep(double least, double most) {
  redis.call({"DEBUG", "SLEEP", std::to_string(draw(least, most) / 1000)});
}

void WorkloadServer::freeze(double least, double most) {
  redis.process().signal(SIGSTOP);
  rest(least, most);
  redis.process().signal(SIGCONT);
}

void WorkloadServer::load(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"redis-benchmark", "-p", std::to_string(redis.port()), "-l",
                                       "-q", "-r", "100000"});
  if (!load_) load_.emplace(arguments, lab::Process::Options{});
  rest(100, 100);
}

std::vector<std::string> run_workload(const Workload& workload, std::chrono::seconds duration,
                                      const std::vector<std::vector<std::string>>& agents,
                                      std::uint32_t seed) {
  std::deque<WorkloadServer> servers;
  for (int i = 0; i < workload.shards; ++i)
    servers.emplace_back(workload.server_arguments, seed + i);
  std::deque<lab::AgentProcess> processes;
  for (auto arguments : agents) {
    for (const WorkloadServer& server : servers) {
      arguments.insert(arguments.end(), {"--redis", server.redis.address()});
    }
    processes.emplace_back(arguments);
  }
  std::this_thread::sleep_for(500ms);

  const auto end = clock_now() + duration;
  std::vector<std::jthread> threads;
  threads.reserve(servers.size());
  for (WorkloadServer& server : servers) {
    threads.emplace_back([&] {
      while (clock_now() < end) workload.step(server);
    });
  }
  threads.clear();

  std::vector<std::string> logs;
  for (auto& agent : processes) {
    agent.process().signal(SIGTERM);
    if (agent.process().wait(10s) != 0) throw std::runtime_error{"an agent failed: " + agent.log()};
    logs.push_back(agent.log());
  }
  return logs;
}

}  // namespace precog::bench
