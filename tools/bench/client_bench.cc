// Measures the client library, and prints the tables of docs/benchmarks.md.
#include "tools/bench/client_bench.h"

#include <malloc.h>

#include <array>
#include <atomic>
#include <barrier>
#include <format>
#include <print>
#include <thread>

#include "common/clock.h"
#include "common/numbers.h"
#include "tools/lab/reserved_port.h"

namespace precog::bench {
namespace {

double thread_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
}

// The slowest thread's CPU time for one admit and report. That is far below the microsecond of
// clock_now(), so this reads the thread's clock itself.
double gate_cost_ns(ShardGate& shard, int threads) {
  constexpr int calls = 200'000'000;
  std::vector<double> costs(threads);
  on_threads(threads, [&](int index) {
    const double began = thread_cpu_ns();
    for (int call = 0; call < calls / threads; ++call) {
      shard.report(shard.admit({}, Deadline::max()), Attempt::answered);
    }
    costs[index] = (thread_cpu_ns() - began) * threads / calls;
  });
  return std::ranges::max(costs);
}

void time_gate(const lab::RedisServer& /*redis*/) {
  std::vector<std::string> names(5000);
  std::ranges::generate(names, [port = 0]() mutable { return std::format("shard:{}", ++port); });
  Gate gate{names, {.agents = {}}};
  ShardGate& shard = gate.shard(names.front());
  std::println(
      "|Threads on one shard|ns for admit and report|While verdicts arrive|\n|---|---|---|");
  for (const int threads : {1, 8, 80}) {
    const double undisturbed = gate_cost_ns(shard, threads);
    const std::jthread agent{[&](const std::stop_token& stop) {
      for (std::size_t next = 0; !stop.stop_requested(); ++next) {
        gate.apply({.state = State::ok, .shard = names[next % names.size()]});
      }
    }};
    std::println("|{}|{:.2f}|{:.2f}|", threads, undisturbed, gate_cost_ns(shard, threads));
  }
}

double milliseconds_for(const std::function<void()>& work) {
  const auto began = clock_now();
  work();
  return 1e3 * to_seconds(clock_now() - began);
}

// Times making, using and destroying a store that subscribes to an agent that is absent.
void time_lifecycle(const lab::RedisServer& /*redis*/) {
  std::print(
      "|Shards|Construct a store, ms|First call, ms|Heap, kB|A forecast for each shard, ms|"
      "Destroy, ms|\n|---|---|---|---|---|---|\n");
  const lab::ReservedPort no_agent;
  for (const int count : {1, 50, 500, 5000}) {
    const AliasedShards shards{count};
    std::array<std::vector<double>, 5> columns;
    for (int run = 0; run < 5; ++run) {
      const std::size_t heap_before = mallinfo2().uordblks;
      std::optional<Store> store;
      columns[0].push_back(milliseconds_for([&] {
        store.emplace(
            StoreOptions{.shards = shards.addresses, .gate = {.agents = {no_agent.address()}}});
      }));
      columns[1].push_back(milliseconds_for([&] { require_answer(store->get("key").answered()); }));
      columns[2].push_back(static_cast<double>(mallinfo2().uordblks - heap_before) / 1e3);
      Verdict verdict{
          .state = State::cut, .scopes = {Scope::reads}, .fraction = 1, .lease = max_lease};
      verdict.forecast = true;
      columns[3].push_back(milliseconds_for([&] {
        for (const ShardAddresses& shard : shards.addresses) {
          verdict.shard = shard.primary;
          store->gate().apply(verdict);
        }
      }));
      columns[4].push_back(milliseconds_for([&] { store.reset(); }));
    }
    std::print("|{}|", count);
    for (const auto& column : columns) std::print("{:.2f}|", quantile(column, 0.5));
    std::println();
  }
}

}  // namespace

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
}

double rate_of(int threads, const std::function<void(int)>& round) {
  std::atomic<int> total{0};
  Instant began;
  std::barrier start{threads, [&]() noexcept { began = clock_now(); }};
  on_threads(threads, [&](int index) {
    start.arrive_and_wait();
    int rounds = 0;
    for (; clock_now() < began + 10ms; ++rounds) round(index);
    total += rounds;
  });
  return total / to_seconds(clock_now() - began);
}

void require_answer(bool answered) {
  if (!answered) throw std::runtime_error{"a call to a healthy server failed"};
}

}  // namespace precog::bench

int main(int argc, char** argv) try {
  using namespace precog::bench;
  const std::array benchmarks{
      std::pair{"gate", &time_gate},        std::pair{"store", &compare_calls},
      std::pair{"values", &compare_values}, std::pair{"shards", &compare_shards},
      std::pair{"life", &time_lifecycle},   std::pair{"overload", &overload_pool}};
  const precog::lab::RedisServer redis;
  bool ran = false;
  for (const auto& [name, run] : benchmarks) {
    if (argc > 1 && std::string_view{argv[1]} != name) continue;
    run(redis);
    std::println();
    ran = true;
  }
  if (!ran)
    throw std::invalid_argument{"usage: client_bench [gate|store|values|shards|life|overload]"};
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
