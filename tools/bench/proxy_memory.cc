#include <format>
#include <list>
#include <random>
#include <thread>

#include "common/clock.h"
#include "tools/bench/measure.h"
#include "tools/bench/process_usage.h"
#include "tools/bench/proxy_bench.h"

namespace precog::bench {
namespace {

// Does one thing that applications do, chosen at random. Some of them end the connection badly.
void act_once(BlockingConnection& client, std::mt19937& random) {
  const std::string key = std::format("key:{}", random() % 100);
  const std::string value(std::size_t{1} << (random() % 100 == 0 ? 20 : random() % 12), 'x');
  const auto leave_unread = [&](std::initializer_list<std::string_view> command, int count) {
    for (int i = 0; i < count; ++i) client.queue(command);
    client.flush();
  };
  switch (random() % 12) {
    case 0: client.call({"SELECT", std::to_string(random() % 4)}); break;
    case 1: client.call({"AUTH", "default", std::to_string(random())}); break;
    case 2: client.call({"CLIENT", "SETNAME", key}); break;
    case 3: client.call({"EVAL", "error(KEYS[1])", "1", key}); break;
    case 4:
      client.call({"MULTI"});
      client.call({"SET", key, value});
      client.call({"EXEC"});
      break;
    case 5: leave_unread({"GET", key}, 200); break;
    case 6:
      leave_unread({random() % 2 == 0 ? "SUBSCRIBE" : "BLPOP", "jobs", "0.01"},
                   random() % 8 == 0 ? 1 : 0);
      break;
    case 7: client.call({"SET", key, value}); break;
    default: client.call({"GET", key});
  }
}

}  // namespace

void measure_idle_clients() {
  constexpr int count = 10'000;
  const lab::RedisServer redis;
  ProxyProcess proxy{ProxyProcess::Program::precog, redis};
  const auto server_connections = [&] {
    return lab::info_number(redis.call({"INFO"}), "connected_clients");
  };
  std::this_thread::sleep_for(1s);
  const double megabytes = resident_megabytes(proxy.process().pid());
  std::list<BlockingConnection> clients;
  for (int i = 0; i < count; ++i) {
    auto& client = clients.emplace_back(proxy.connect());
    client.call({"CLIENT", "SETNAME", std::format("worker-{}.example.internal", i)});
    client.call({"SET", "key", std::string(2000, 'x')});
    client.call({"GET", "key"});
  }
  const double added = resident_megabytes(proxy.process().pid()) - megabytes;
  print_row("bytes for each of 10,000 idle clients", std::format("{:.0f}", added * 0x1p20 / count));
  print_row("connections to Redis, with the agent's", std::format("{}", server_connections() - 1));
  print_row("% of a core while they are idle",
            std::format("{:.1f}", cpu_shares({&proxy.process()}).front()));
}

void soak_proxy(std::chrono::seconds length) {
  constexpr int readings = 6;
  const lab::RedisServer redis;
  ProxyProcess proxy{ProxyProcess::Program::precog, redis};
  std::mt19937 random{std::random_device{}()};
  std::vector<std::optional<BlockingConnection>> clients(500);
  std::int64_t actions = 0;
  std::int64_t connections = 0;
  for (int reading = 1; reading <= readings; ++reading) {
    for (const auto until = clock_now() + length / readings; clock_now() < until; ++actions) {
      auto& client = clients[random() % clients.size()];
      if (!client || random() % 5 == 0) {
        client.emplace(proxy.connect());
        ++connections;
      }
      if (actions % 100'000 == 0) redis.call({"CLIENT", "KILL", "TYPE", "normal"});
      try {
        act_once(*client, random);
      } catch (const ConnectionError&) {
        client.reset();
      }
      std::this_thread::sleep_for(1ms);
    }
    print_row(std::format("after {} s, {} actions and {} clients",
                          (length * reading / readings).count(), actions, connections),
              std::format("{:.1f} MB, {} descriptors", resident_megabytes(proxy.process().pid()),
                          open_descriptors(proxy.process().pid())));
  }
}

}  // namespace precog::bench
