// Measures the client library, and prints the tables of docs/benchmarks.md.
#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <precog/store.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "tools/lab/redis_server.h"
#include "transport/info.h"

namespace precog {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double quantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  return samples[static_cast<std::size_t>(share * static_cast<double>(samples.size() - 1))];
}

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
}

double thread_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
}

void bench_gate(const lab::RedisServer& redis) {
  constexpr int calls = 200'000'000;
  Gate gate{{redis.address()}, {.agents = {}}};
  ShardGate& shard = gate.shard(redis.address());
  fmt::print("|Threads on one gate|ns for admit and report, slowest thread|\n|---|---|\n");
  for (const int threads : {1, 2, 8}) {
    std::vector<double> costs(threads);
    on_threads(threads, [&](int index) {
      const double began = thread_cpu_ns();
      for (int call = 0; call < calls; ++call) {
        shard.report(shard.admit({}, Deadline::max()), Attempt::answered);
      }
      costs[index] = (thread_cpu_ns() - began) / calls;
    });
    fmt::print("|{}|{:.2f}|\n", threads, std::ranges::max(costs));
  }
}

// How many times a second the threads complete `round` between them.
double rate_of(int threads, const std::function<void(int)>& round) {
  std::atomic<int> total{0};
  const auto began = Clock::now();
  on_threads(threads, [&](int index) {
    int rounds = 0;
    for (; Clock::now() < began + 50ms; ++rounds) round(index);
    total += rounds;
  });
  return total / Seconds{Clock::now() - began}.count();
}

void check(bool answered) {
  if (!answered) throw std::runtime_error{"a call to a healthy server failed"};
}

void hiredis_round(redisContext* context, int depth) {
  std::array words{"GET", "key"};
  const std::array<std::size_t, 2> sizes{3, 3};
  for (int i = 0; i < depth; ++i) redisAppendCommandArgv(context, 2, words.data(), sizes.data());
  for (int i = 0; i < depth; ++i) {
    void* reply = nullptr;
    check(redisGetReply(context, &reply) == REDIS_OK);
    freeReplyObject(reply);
  }
}

// The two take short turns, so that the machine's moods fall on both alike.
void compare(const lab::RedisServer& redis, int threads, int depth, bool with_fallback) {
  CallOptions options;
  if (with_fallback) options.fallback = [](Deadline) { return Reply{}; };
  Store store{{.shards = {{redis.address()}}, .deadline = 1s, .gate = {.agents = {}}}};
  const std::vector<std::vector<std::string_view>> batch(depth, {"GET", "key"});
  std::vector<std::unique_ptr<redisContext, void (*)(redisContext*)>> contexts;
  for (int index = 0; index < threads; ++index) {
    contexts.emplace_back(redisConnect("127.0.0.1", redis.port()), redisFree);
    redisSetTimeout(contexts.back().get(), {.tv_sec = 1});
  }
  std::vector<double> plain;
  std::vector<double> ours;
  std::vector<double> ratios;
  for (int turn = 0; turn < 61; ++turn) {
    plain.push_back(rate_of(threads, [&](int i) { hiredis_round(contexts[i].get(), depth); }));
    ours.push_back(rate_of(threads, [&](int) {
      check(depth == 1 ? store.get("key", options).answered()
                       : store.pipeline(batch).back().answered());
    }));
    ratios.push_back(100 * ours.back() / plain.back());
  }
  fmt::print("|{}|{}|{}|{:.0f}|{:.0f}|{:.1f}% ({:.1f} to {:.1f})|\n", threads, depth,
             with_fallback ? "yes" : "no", depth * quantile(plain, 0.5),
             depth * quantile(ours, 0.5), quantile(ratios, 0.5), quantile(ratios, 0.25),
             quantile(ratios, 0.75));
}

void bench_store(const lab::RedisServer& redis) {
  redis.call({"SET", "key", std::string(100, 'v')});
  fmt::print(
      "|Threads|Pipeline|Fallback|hiredis, GET/s|Store, GET/s|Store against hiredis (quartiles)|\n"
      "|---|---|---|---|---|---|\n");
  for (const int threads : {1, 8}) {
    compare(redis, threads, 1, false);
    compare(redis, threads, 1, true);
    compare(redis, threads, 100, false);
  }
}

std::int64_t connections_received(const lab::RedisServer& redis) {
  const std::string info = redis.call({"INFO", "stats"}).text;
  return std::stoll(std::string{info_field(info, "total_connections_received")});
}

// Open loop: each call's deadline runs from when it was due, however long it waited for a worker.
void overload(const lab::RedisServer& redis, double capacity, double load, int connections,
              int workers) {
  constexpr auto deadline = 100ms;
  constexpr Seconds length = 4s;
  Store store{{.shards = {{redis.address()}},
               .deadline = deadline,
               .connections = connections,
               .gate = {.agents = {}}}};
  const auto opened_before = connections_received(redis);
  const auto began = Clock::now() + 100ms;
  std::mt19937 random(connections);
  std::exponential_distribution gap{load * capacity};
  std::vector<Clock::time_point> dues;
  for (Seconds at{}; at < length; at += Seconds{gap(random)}) {
    dues.push_back(began + std::chrono::duration_cast<Clock::duration>(at));
  }

  std::atomic<std::size_t> next{0};
  std::atomic<int> in_time{0};
  std::atomic<int> refused{0};
  on_threads(workers, [&](int) {
    for (std::size_t call = next++; call < dues.size(); call = next++) {
      std::this_thread::sleep_until(dues[call]);
      const auto result =
          store.call({"EVAL", lab::busy_script, "0", "2000"}, {.started = dues[call]});
      if (result.answered() && Clock::now() <= dues[call] + deadline) ++in_time;
      if (result.status == Result::Status::not_sent) ++refused;
    }
  });
  fmt::print("|{}|{}|{}|{:.0f}%|{}|{}|{}|\n", load, connections, workers,
             100 * in_time / length.count() / capacity, refused.load(),
             std::ssize(dues) - in_time - refused, connections_received(redis) - opened_before - 1);
}

void bench_overload(const lab::RedisServer& redis) {
  Store store{{.shards = {{redis.address()}}, .deadline = 1s, .gate = {.agents = {}}}};
  const std::vector<std::vector<std::string_view>> batch(100,
                                                         {"EVAL", lab::busy_script, "0", "2000"});
  const double capacity =
      100 * rate_of(1, [&](int) { check(store.pipeline(batch).back().answered()); });
  fmt::print(
      "|Load|Connections|Workers|Answered in time, of capacity|Refused unsent|Timed out|"
      "Connections opened|\n|---|---|---|---|---|---|---|\n");
  for (const int connections : {10, 50, 200}) {
    overload(redis, capacity, 1.5, connections, connections);
    overload(redis, capacity, 1.5, connections, 400);
  }
  for (const int connections : {10, 200}) overload(redis, capacity, 0.8, connections, 400);
}

}  // namespace
}  // namespace precog

int main(int argc, char** argv) try {
  const std::array benchmarks{std::pair{"gate", &precog::bench_gate},
                              std::pair{"store", &precog::bench_store},
                              std::pair{"overload", &precog::bench_overload}};
  const precog::lab::RedisServer redis;
  bool ran = false;
  for (const auto& [name, run] : benchmarks) {
    if (argc > 1 && std::string_view{argv[1]} != name) continue;
    run(redis);
    fmt::print("\n");
    ran = true;
  }
  if (!ran) throw std::invalid_argument{"usage: client_bench [gate|store|overload]"};
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
