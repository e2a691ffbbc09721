// The store against plain hiredis.
#include <hiredis/hiredis.h>

#include <deque>
#include <format>
#include <map>
#include <print>

#include "common/numbers.h"
#include "tools/bench/client_bench.h"
#include "tools/lab/cluster.h"

namespace precog::bench {
namespace {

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
      require_answer(redisGetReply(request.context, &reply) == REDIS_OK);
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

struct Comparison {
  std::string name;
  StoreOptions store;
  int threads = 1;
  int pipeline = 1;
  std::size_t value_bytes = 100;
  bool writes = false;
  CallOptions options;
};

// The two take short turns, so that changes in the machine's speed affect both alike.
void compare(Comparison comparison) {
  comparison.store.deadline = 10s;
  comparison.store.gate.agents.clear();
  Store store{comparison.store};
  const std::string value(comparison.value_bytes, 'v');
  std::deque<std::string> keys;
  Commands commands;
  for (int index = 0; index < comparison.pipeline; ++index) {
    const std::string& key = keys.emplace_back(std::format("key{}", index));
    require_answer(store.set(key, value).answered());
    commands.push_back({comparison.writes ? "SET" : "GET", key});
    if (comparison.writes) commands.back().emplace_back(value);
  }
  const auto round = [&](int) {
    if (comparison.pipeline > 1) return require_answer(store.pipeline(commands).back().answered());
    require_answer(
        (comparison.writes ? store.set(keys[0], value) : store.get(keys[0], comparison.options))
            .answered());
  };
  std::deque<Hiredis> clients;
  for (int index = 0; index < comparison.threads; ++index) clients.emplace_back(commands, store);

  std::vector<double> plain;
  std::vector<double> ours;
  std::vector<double> ratios;
  for (int turn = 0; turn < 151; ++turn) {
    plain.push_back(rate_of(comparison.threads, [&](int index) { clients[index].round(); }));
    ours.push_back(rate_of(comparison.threads, round));
    ratios.push_back(100 * ours.back() / plain.back());
  }
  std::println("|{}|{}|{}|{:.0f}|{:.0f}|{:.1f}% ({:.1f} to {:.1f})|", comparison.name,
               comparison.threads, comparison.pipeline, comparison.pipeline * quantile(plain, 0.5),
               comparison.pipeline * quantile(ours, 0.5), quantile(ratios, 0.5),
               quantile(ratios, 0.25), quantile(ratios, 0.75));
  std::fflush(stdout);
}

constexpr std::string_view comparison_heading =
    "|Case|Threads|Pipeline|hiredis, commands/s|Store, commands/s|"
    "Store against hiredis (quartiles)|\n|---|---|---|---|---|---|\n";

}  // namespace

void compare_calls(const lab::RedisServer& redis) {
  const StoreOptions one{.shards = {{redis.address()}}, .connections = 80};
  const CallOptions fallback{.fallback = [](Deadline) { return Reply{}; }};
  std::print(comparison_heading);
  for (const int threads : {1, 8}) {
    compare({"GET", one, threads});
    compare({.name = "GET with a fallback", .store = one, .threads = threads, .options = fallback});
  }
  compare({"GET", one, 80});
  compare({"GET, sharing 16 connections", {.shards = one.shards}, 80});
  compare({"GET", one, 8, 100});
  compare({"GET", one, 1, 1000});
}

void compare_values(const lab::RedisServer& redis) {
  const StoreOptions one{.shards = {{redis.address()}}};
  std::print(comparison_heading);
  compare({.name = "GET of 100 kB", .store = one, .value_bytes = 100'000});
  compare({.name = "GET of 1 MB", .store = one, .value_bytes = 1'000'000});
  compare({.name = "GET of 10 MB", .store = one, .value_bytes = 10'000'000});
  compare({.name = "SET of 1 MB", .store = one, .value_bytes = 1'000'000, .writes = true});
}

void compare_shards(const lab::RedisServer& /*redis*/) {
  std::print(comparison_heading);
  lab::Cluster cluster{{.replicas = 0}};
  const StoreOptions three{.cluster = {cluster.node(0).address()}};
  compare({"GET, Cluster of 3", three, 1, 10});
  compare({"GET, Cluster of 3", three, 8, 100});
  for (const int count : {50, 500}) {
    const AliasedShards shards{count};
    compare({std::format("GET, {} shards", count), {.shards = shards.addresses}, 1, 2 * count});
  }
}

}  // namespace precog::bench
