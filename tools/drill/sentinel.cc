#include "tools/drill/sentinel.h"

#include <fmt/core.h>

#include <cmath>
#include <csignal>

#include "tools/drill/figures.h"
#include "tools/drill/scenario.h"
#include "tools/lab/eventually.h"
#include "tools/lab/redis_server.h"

namespace precog::drill {
namespace {

BlockingConnection connect_when_up(const lab::ReservedPort& port) {
  const ConnectionSettings settings{.address = parse_redis_address(port.address())};
  std::optional<BlockingConnection> connection;
  lab::eventually([&] {
    try {
      connection.emplace(settings, Clock::now() + 1s);
    } catch (const ConnectionError&) {
      pause_until({});
    }
    return connection.has_value();
  });
  if (!connection) throw std::runtime_error{"Sentinel did not start"};
  return *std::move(connection);
}

}  // namespace

Result time_sentinel(int down_after_ms, std::uint32_t seed) {
  constexpr std::size_t freezes = 7;
  lab::RedisServer shard;
  const lab::ScratchDirectory directory;
  const lab::ReservedPort port;
  // A quorum of two, which one Sentinel never reaches, keeps it from starting failovers.
  const auto config =
      directory.write("sentinel.conf",
                      fmt::format("bind 127.0.0.1\nport {}\nsentinel monitor shard 127.0.0.1 {} 2\n"
                                  "sentinel down-after-milliseconds shard {}\n",
                                  port.number(), shard.port(), down_after_ms));
  const lab::Process sentinel{{lab::redis_program(), config, "--sentinel"}, {}};

  Dice dice{seed};
  std::vector<Result> repeats;
  for (std::size_t tried = 0; repeats.size() < freezes && tried < 4 * freezes; ++tried) {
    pause_until(Clock::now() + dice.between(400ms, 600ms));
    auto events = connect_when_up(port);
    events.call({"SUBSCRIBE", "+sdown"});
    const Instant frozen = Clock::now();
    shard.process().signal(SIGSTOP);
    // Nothing comes if it had the healthy server down already, as happens at short settings.
    if (events.receive(frozen + from_ms(down_after_ms) + 2s)) {
      repeats.emplace_back().set_detection_ms(std::round(in_ms(Clock::now() - frozen)));
    }
    shard.process().signal(SIGCONT);
  }
  if (repeats.empty()) throw std::runtime_error{"Sentinel never noticed a frozen server"};
  Result result = summarise(repeats);
  result.set_scenario("freeze");
  result.set_arm("sentinel");
  result.set_setting(fmt::format("down-after={}", down_after_ms));
  result.set_seed(seed);
  return result;
}

}  // namespace precog::drill
