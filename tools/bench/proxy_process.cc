#include <filesystem>
#include <format>

#include "common/clock.h"
#include "tools/bench/proxy_bench.h"
#include "tools/lab/eventually.h"

namespace precog::bench {
namespace {

// One thread, as the others have. Splicing is what its manual advises for long values.
constexpr std::string_view haproxy_configuration = R"(
global
  nbthread 1
  maxconn 4000
defaults
  mode tcp
  option splice-auto
  timeout connect 5s
  timeout client 1m
  timeout server 1m
listen redis
  bind {}
  server redis {}
)";

constexpr std::string_view twemproxy_configuration = R"(
redis:
  listen: {}
  redis: true
  backlog: 4096
  servers:
   - {}:1
)";

}  // namespace

ProxyProcess::ProxyProcess(Program program, const lab::RedisServer& redis) {
  const std::string listen = port_.address();
  const std::string server = redis.address();
  const lab::ReservedPort stats_port;
  std::vector<std::string> command;
  switch (program) {
    case Program::precog:
      command = {lab::sibling_program("precog"), "proxy", "--listen", listen, "--redis", server};
      break;
    case Program::haproxy:
      command = {
          lab::haproxy_program(), "-f",
          directory_.write("haproxy.cfg", std::format(haproxy_configuration, listen, server))};
      break;
    case Program::twemproxy:
      command = {
          "/usr/sbin/nutcracker", "--stats-addr=127.0.0.1",
          std::format("--stats-port={}", stats_port.number()), "-c",
          directory_.write("twemproxy.yml", std::format(twemproxy_configuration, listen, server))};
      break;
  }
  process_.emplace(command, lab::Process::Options{});
  lab::await(command.front(), [&] {
    try {
      return !connect().call({"GET", "key"}).is_error();
    } catch (const ConnectionError&) {
      return false;
    }
  });
}

BlockingConnection ProxyProcess::connect() const {
  return {{.address = parse_redis_address(port_.address())}, clock_now() + 10s};
}

}  // namespace precog::bench
