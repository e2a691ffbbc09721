// Measures the client library, and prints the tables of docs/benchmarks.md.
#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <malloc.h>
#include <precog/store.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <deque>
#include <map>
#include <random>
#include <thread>

#include "common/numbers.h"
#include "tools/lab/cluster.h"
#include "transport/info.h"

namespace precog {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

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

// The slowest thread's CPU time for each admit and report.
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

void bench_gate(const lab::RedisServer& /*redis*/) {
  std::vector<std::string> names(5000);
  std::ranges::generate(names, [port = 0]() mutable { return fmt::format("shard:{}", ++port); });
  Gate gate{names, {.agents = {}}};
  ShardGate& shard = gate.shard(names.front());
  fmt::print(
      "|Threads on one shard|ns for admit and report|While verdicts arrive|\n|---|---|---|\n");
  for (const int threads : {1, 8, 80}) {
    const double calm = gate_cost_ns(shard, threads);
    const std::jthread agent{[&](const std::stop_token& stop) {
      for (std::size_t next = 0; !stop.stop_requested(); ++next) {
        gate.apply({.state = State::ok, .shard = names[next % names.size()]});
      }
    }};
    fmt::print("|{}|{:.2f}|{:.2f}|\n", threads, calm, gate_cost_ns(shard, threads));
  }
}

// How many times a second the threads complete `round` between them, once all have started.
double rate_of(int threads, const std::function<void(int)>& round) {
  std::atomic<int> total{0};
  Clock::time_point began;
  std::barrier start{threads, [&]() noexcept { began = Clock::now(); }};
  on_threads(threads, [&](int index) {
    start.arrive_and_wait();
    int rounds = 0;
    for (; Clock::now() < began + 10ms; ++rounds) round(index);
    total += rounds;
  });
  return total / Seconds{Clock::now() - began}.count();
}

void check(bool answered) {
  if (!answered) throw std::runtime_error{"a call to a healthy server failed"};
}

// One server under many names, each a link to its unix socket.
class Shards {
 public:
  explicit Shards(int count) {
    for (int index = 0; index < count; ++index) {
      const auto link = folder_.path() / std::to_string(index);
      std::filesystem::create_symlink("socket", link);
      addresses.push_back({"unix:" + link.string()});
    }
  }

  std::vector<ShardAddresses> addresses;

 private:
  lab::ScratchDirectory folder_;
  lab::RedisServer redis_{{"--unixsocket", folder_.path() / "socket"}};
};

using Commands = std::vector<std::vector<std::string_view>>;

// A connection to each shard. It knows beforehand where each command goes, and sends to all the
// shards before it reads from any.
class Hiredis {
 public:
  Hiredis(const Commands& commands, const Store& router) {
    for (const auto& command : commands) {
      const std::string shard = router.shard_of(command[1]);
      auto& context = contexts_[shard];
      if (!context) {
        const Endpoint at = parse_redis_address(shard).endpoint;
        context.reset(at.is_unix() ? redisConnectUnix(at.socket_path.c_str())
                                   : redisConnect(at.host.c_str(), at.port),
                      redisFree);
        redisSetTimeout(context.get(), {.tv_sec = 10});
      }
      Request& request = requests_.emplace_back(context.get());
      for (const std::string_view word : command) {
        request.words.push_back(word.data());
        request.sizes.push_back(word.size());
      }
    }
  }

  void round() {
    for (auto& [context, words, sizes] : requests_) {
      redisAppendCommandArgv(context, static_cast<int>(words.size()), words.data(), sizes.data());
    }
    for (const auto& [shard, context] : contexts_) redisBufferWrite(context.get(), nullptr);
    for (const Request& request : requests_) {
      void* reply = nullptr;
      check(redisGetReply(request.context, &reply) == REDIS_OK);
      freeReplyObject(reply);
    }
  }

 private:
  struct Request {
    redisContext* context;
    std::vector<const char*> words;
    std::vector<std::size_t> sizes;
  };

  std::map<std::string, std::shared_ptr<redisContext>> contexts_;
  std::vector<Request> requests_;
};

struct Job {
  std::string name;
  StoreOptions store;
  int threads = 1;
  int pipeline = 1;
  std::size_t value_bytes = 100;
  bool writes = false;
  CallOptions options;
};

// The two take short turns, so that the machine's moods fall on both alike.
void compare(Job job) {
  job.store.deadline = 10s;
  job.store.gate.agents.clear();
  Store store{job.store};
  const std::string value(job.value_bytes, 'v');
  std::deque<std::string> keys;
  Commands commands;
  for (int index = 0; index < job.pipeline; ++index) {
    const std::string& key = keys.emplace_back(fmt::format("key{}", index));
    check(store.set(key, value).answered());
    commands.push_back({job.writes ? "SET" : "GET", key});
    if (job.writes) commands.back().emplace_back(value);
  }
  const auto round = [&](int) {
    if (job.pipeline > 1) return check(store.pipeline(commands).back().answered());
    check((job.writes ? store.set(keys[0], value) : store.get(keys[0], job.options)).answered());
  };
  std::deque<Hiredis> rivals;
  for (int index = 0; index < job.threads; ++index) rivals.emplace_back(commands, store);

  std::vector<double> plain;
  std::vector<double> ours;
  std::vector<double> ratios;
  for (int turn = 0; turn < 151; ++turn) {
    plain.push_back(rate_of(job.threads, [&](int index) { rivals[index].round(); }));
    ours.push_back(rate_of(job.threads, round));
    ratios.push_back(100 * ours.back() / plain.back());
  }
  fmt::print("|{}|{}|{}|{:.0f}|{:.0f}|{:.1f}% ({:.1f} to {:.1f})|\n", job.name, job.threads,
             job.pipeline, job.pipeline * quantile(plain, 0.5), job.pipeline * quantile(ours, 0.5),
             quantile(ratios, 0.5), quantile(ratios, 0.25), quantile(ratios, 0.75));
  std::fflush(stdout);
}

constexpr std::string_view comparison_heading =
    "|Case|Threads|Pipeline|hiredis, commands/s|Store, commands/s|"
    "Store against hiredis (quartiles)|\n|---|---|---|---|---|---|\n";

void bench_store(const lab::RedisServer& redis) {
  const StoreOptions one{.shards = {{redis.address()}}, .connections = 80};
  const CallOptions fallback{.fallback = [](Deadline) { return Reply{}; }};
  fmt::print(comparison_heading);
  for (const int threads : {1, 8}) {
    compare({"GET", one, threads});
    compare({.name = "GET with a fallback", .store = one, .threads = threads, .options = fallback});
  }
  compare({"GET", one, 80});
  compare({"GET, sharing 16 connections", {.shards = one.shards}, 80});
  compare({"GET", one, 8, 100});
  compare({"GET", one, 1, 1000});
}

void bench_values(const lab::RedisServer& redis) {
  const StoreOptions one{.shards = {{redis.address()}}};
  fmt::print(comparison_heading);
  compare({.name = "GET of 100 kB", .store = one, .value_bytes = 100'000});
  compare({.name = "GET of 1 MB", .store = one, .value_bytes = 1'000'000});
  compare({.name = "GET of 10 MB", .store = one, .value_bytes = 10'000'000});
  compare({.name = "SET of 1 MB", .store = one, .value_bytes = 1'000'000, .writes = true});
}

void bench_shards(const lab::RedisServer& /*redis*/) {
  fmt::print(comparison_heading);
  lab::Cluster cluster{{.replicas = 0}};
  const StoreOptions three{.cluster = {cluster.node(0).address()}};
  compare({"GET, Cluster of 3", three, 1, 10});
  compare({"GET, Cluster of 3", three, 8, 100});
  for (const int count : {50, 500}) {
    const Shards shards{count};
    compare({fmt::format("GET, {} shards", count), {.shards = shards.addresses}, 1, 2 * count});
  }
}

double milliseconds_for(const std::function<void()>& work) {
  const auto began = Clock::now();
  work();
  return 1e3 * Seconds{Clock::now() - began}.count();
}

// With the default subscription's work, to an agent that is absent.
void bench_life(const lab::RedisServer& /*redis*/) {
  fmt::print(
      "|Shards|Construct a store, ms|First call, ms|Heap, kB|A forecast for each shard, ms|"
      "Destroy, ms|\n|---|---|---|---|---|---|\n");
  const lab::ReservedPort no_agent;
  for (const int count : {1, 50, 500, 5000}) {
    const Shards shards{count};
    std::array<std::vector<double>, 5> columns;
    for (int run = 0; run < 5; ++run) {
      const std::size_t heap_before = mallinfo2().uordblks;
      std::optional<Store> store;
      columns[0].push_back(milliseconds_for([&] {
        store.emplace(
            StoreOptions{.shards = shards.addresses, .gate = {.agents = {no_agent.address()}}});
      }));
      columns[1].push_back(milliseconds_for([&] { check(store->get("key").answered()); }));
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
    fmt::print("|{}|", count);
    for (const auto& column : columns) fmt::print("{:.2f}|", quantile(column, 0.5));
    fmt::print("\n");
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
  const Commands batch(100, {"EVAL", lab::busy_script, "0", "2000"});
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
  const std::array benchmarks{
      std::pair{"gate", &precog::bench_gate},     std::pair{"store", &precog::bench_store},
      std::pair{"values", &precog::bench_values}, std::pair{"shards", &precog::bench_shards},
      std::pair{"life", &precog::bench_life},     std::pair{"overload", &precog::bench_overload}};
  const precog::lab::RedisServer redis;
  bool ran = false;
  for (const auto& [name, run] : benchmarks) {
    if (argc > 1 && std::string_view{argv[1]} != name) continue;
    run(redis);
    fmt::print("\n");
    ran = true;
  }
  if (!ran)
    throw std::invalid_argument{"usage: client_bench [gate|store|values|shards|life|overload]"};
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
