// How the connection pool handles an overloaded server, with no agent.

#include <atomic>
#include <print>
#include <random>
#include <thread>

#include "common/clock.h"
#include "tools/bench/client_bench.h"

namespace precog::bench {
namespace {

std::int64_t connections_received(const lab::RedisServer& redis) {
  return std::llround(
      lab::info_number(redis.call({"INFO", "stats"}), "total_connections_received"));
}

// Open loop: each call's deadline runs from when it was due, however long it waited for a worker.
void overload(const lab::RedisServer& redis, double capacity, double load, int connections,
              int workers) {
  constexpr auto deadline = 100ms;
  constexpr double seconds = 4;
  Store store{{.shards = {{redis.address()}},
               .deadline = deadline,
               .connections = connections,
               .gate = {.agents = {}}}};
  const auto opened_before = connections_received(redis);
  const auto began = clock_now() + 100ms;
  std::mt19937 random(connections);
  std::exponential_distribution gap{load * capacity};
  std::vector<Instant> dues;
  for (double at = 0; at < seconds;) {
    dues.push_back(began + from_seconds(at));
    at += gap(random);
  }

  std::atomic<std::size_t> next{0};
  std::atomic<int> in_time{0};
  std::atomic<int> refused{0};
  on_threads(workers, [&](int) {
    for (std::size_t call = next++; call < dues.size(); call = next++) {
      std::this_thread::sleep_until(dues[call]);
      const auto result =
          store.call({"EVAL", lab::busy_script, "0", "2000"}, {.started = dues[call]});
      if (result.answered() && clock_now() <= dues[call] + deadline) ++in_time;
      if (result.status == Result::Status::not_sent) ++refused;
    }
  });
  std::println("|{}|{}|{}|{:.0f}%|{}|{}|{}|", load, connections, workers,
               100 * in_time / seconds / capacity, refused.load(),
               std::ssize(dues) - in_time - refused,
               connections_received(redis) - opened_before - 1);
}

}  // namespace

void overload_pool(const lab::RedisServer& redis) {
  Store store{{.shards = {{redis.address()}}, .deadline = 1s, .gate = {.agents = {}}}};
  const Commands batch(100, {"EVAL", lab::busy_script, "0", "2000"});
  const double capacity =
      100 * rate_of(1, [&](int) { require_answer(store.pipeline(batch).back().answered()); });
  std::print(
      "|Load|Connections|Workers|Answered in time, of capacity|Refused unsent|Timed out|"
      "Connections opened|\n|---|---|---|---|---|---|---|\n");
  for (const int connections : {10, 50, 200}) {
    overload(redis, capacity, 1.5, connections, connections);
    overload(redis, capacity, 1.5, connections, 400);
  }
  for (const int connections : {10, 200}) overload(redis, capacity, 0.8, connections, 400);
}

}  // namespace precog::bench
