#include "tools/cli/proxy_command.h"

#include <print>

#include "agent/http/options.h"
#include "common/require.h"
#include "models/engine.h"
#include "proxy/proxy.h"
#include "tools/cli/agent_command.h"
#include "tools/cli/config_file.h"

namespace precog::cli {
namespace {

// These are also the keys of a [[listener]] in the configuration file.
std::vector<Option> listener_options(ListenerOptions& listener) {
  return {
      text("--listen", "ADDR", listener.listen,
           "Where clients connect: host:port or a socket's path")
          .checked_by(parse_listen_address),
      text("--redis", "URL", listener.redis, "The primary: a URL, host:port or a socket's path")
          .or_variable("PRECOG_REDIS")
          .checked_by(parse_redis_address),
      duration("--hold", listener.hold, 0ms, 1h,
               "How long calls wait out an outage before they are refused"),
      text("--tls-cert", "FILE", listener.tls.certificate,
           "Serve clients over TLS, with this certificate"),
      text("--tls-key", "FILE", listener.tls.key, "That certificate's key"),
      text("--tls-ca", "FILE", listener.tls.ca,
           "Require of clients a certificate from this authority"),
  };
}

std::vector<Option> proxy_options(ProxyOptions& proxy, ListenerOptions& listener) {
  std::vector<Option> options = listener_options(listener);
  options.append_range(std::array{
      toggle("--insecure", proxy.insecure,
             "Allow clients and agents beyond this machine without TLS"),
      list("--agent", "ADDR", proxy.agents, "Follow this agent or relay, and run none within")
          .checked_by(parse_agent_address),
      text("--agent-ca", "FILE", proxy.agent_tls.ca,
           "Reach --agent over TLS, and trust this authority"),
      text("--agent-cert", "FILE", proxy.agent_tls.certificate, "A client certificate for --agent"),
      text("--agent-key", "FILE", proxy.agent_tls.key, "That certificate's key"),
      deadline_option(proxy.deadline),
      text("--http", "ADDR", proxy.http, "Serve metrics and health checks")
          .checked_by(unless_empty(parse_http_address)),
      count("--threads", proxy.threads, 1, "How many cores to use"),
      size("--buffer-limit", proxy.buffer_limit, 1 << 20,
           "The most memory for all clients' requests and replies"),
  });
  add_credential_options(options, proxy.credentials);
  return options;
}

ProxyOptions read_proxy_options(const Configuration& given) {
  ProxyOptions proxy;
  ListenerOptions common;
  ConfigFile file;
  if (!given.file.empty()) {
    ProxyOptions scratch;
    ListenerOptions scratch_listener;
    file = read_config(given.file, proxy_options(scratch, scratch_listener), "listener",
                       listener_options(scratch_listener));
  }
  OptionValues values = given.flags;
  values.merge(file.values);
  apply_values(values, proxy_options(proxy, common));
  for (const OptionValues& section : file.sections) {
    apply_values(section, listener_options(proxy.listeners.emplace_back(common)));
  }
  // With sections, the keys above them are only defaults, unless they name an address of their own.
  if (file.sections.empty() || values.contains("--listen")) proxy.listeners.push_back(common);
  return proxy;
}

}  // namespace

Command proxy_command() {
  struct Scratch {
    ProxyOptions proxy;
    ListenerOptions listener;
  };
  const auto scratch = std::make_shared<Scratch>();
  const auto given = std::make_shared<Configuration>();
  const auto run = [given, scratch] {
    const auto read = [&] { return read_proxy_options(*given); };
    if (!given->only_check) return run_proxy(read, models::make_engine);
    check(read());
    std::println("the configuration is valid");
    return 0;
  };
  return {"proxy", "Be a Redis endpoint that holds calls while the server is failing",
          options_with_file(given, proxy_options(scratch->proxy, scratch->listener)), run};
}

}  // namespace precog::cli
