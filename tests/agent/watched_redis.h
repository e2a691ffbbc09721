#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <functional>
#include <ranges>
#include <utility>

#include "tools/lab/agent_process.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/verdict_recorder.h"

namespace precog {

// An agent and a subscriber to it. A noisy machine does stall Redis now and then, so a test that
// expects no cut sets a deadline that such stalls come nowhere near.
struct Watch {
  explicit Watch(std::vector<std::string> arguments, const std::string& deadline = "100ms",
                 std::vector<std::string> environment = {})
      : agent{(arguments.insert(arguments.end(), {"--deadline", deadline}), arguments),
              std::move(environment)} {}

  bool was_ever_cut() const {
    return std::ranges::any_of(
        watcher.changes(), [](const auto& change) { return change.verdict.state == State::cut; });
  }

  // For a fault that ends by itself, and that an agent which is not scheduled meanwhile would miss.
  // Causes it again until it has been cut as a stall, and returns that cut.
  Verdict cut_during(const std::function<void()>& cause_stall) {
    const auto was_cut = [&, seen = watcher.changes().size()] {
      return std::ranges::any_of(
          watcher.changes() | std::views::drop(seen), [](const auto& change) {
            return change.verdict.state == State::cut && change.verdict.cause == "stall";
          });
    };
    for (int attempt = 0; attempt < 10 && !was_cut(); ++attempt) {
      cause_stall();
      lab::eventually(was_cut, 2s);
    }
    return watcher.await(State::cut, "stall").verdict;
  }

  Verdict verdict_of(const std::string& name) const {
    return watcher.subscription().verdict(name).value_or(Verdict{});
  }
  bool comes_to(const std::string& name, State state) const {
    return lab::eventually([&] { return verdict_of(name).state == state; });
  }

  lab::AgentProcess agent;
  lab::VerdictRecorder watcher{{.agents = {agent.address()}}};
};

inline constexpr const char* patient_deadline = "30s";

// The log is written by a thread of its own, and so may lag behind the verdicts.
inline bool eventually_logs(const lab::AgentProcess& agent, std::string_view words) {
  return lab::eventually([&] { return agent.log().contains(words); });
}

// How many times the server has run the command.
inline int calls_of(BlockingConnection& redis, const std::string& command) {
  const std::string text = redis.call({"INFO", "commandstats"}).text;
  const std::string label = "cmdstat_" + command + ":calls=";
  const auto at = text.find(label);
  return at == std::string::npos ? 0 : std::stoi(text.substr(at + label.size()));
}

inline int calls_of(const lab::RedisServer& redis, const std::string& command) {
  auto connection = redis.connect();
  return calls_of(connection, command);
}

// Whether the agent goes on to send this many more probes.
inline bool probes_pass(const lab::RedisServer& redis, int count) {
  const int start = calls_of(redis, "ping");
  return lab::eventually([&] { return calls_of(redis, "ping") >= start + count; });
}

// Sets the soft limit, and returns what it was.
inline rlim_t set_limit(pid_t pid, decltype(RLIMIT_NOFILE) resource, rlim_t soft) {
  rlimit limit{};
  REQUIRE(prlimit(pid, resource, nullptr, &limit) == 0);
  const rlim_t before = std::exchange(limit.rlim_cur, soft);
  REQUIRE(prlimit(pid, resource, &limit, nullptr) == 0);
  return before;
}

// A server, watched until it is ok.
struct WatchedRedis {
  explicit WatchedRedis(std::vector<std::string> redis_arguments = {},
                        const std::string& deadline = "100ms")
      : redis{std::move(redis_arguments)}, watch{{"--redis", redis.address()}, deadline} {
    await(State::ok);
  }

  Verdict await(State state, std::string_view cause = {}) {
    return watch.watcher.await(state, cause).verdict;
  }

  lab::RedisServer redis;
  Watch watch;
};

}  // namespace precog
