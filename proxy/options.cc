#include "proxy/options.h"

#include <algorithm>
#include <format>
#include <set>

#include "common/require.h"
#include "common/text.h"

namespace precog {
namespace {

bool is_same_place(const Endpoint& a, const Endpoint& b) {
  const bool listens_everywhere = a.host == "0.0.0.0" || a.host == "::";
  return a == b || std::ranges::contains(a.aliases(), b.name()) ||
         (listens_everywhere && b.is_local() && a.port == b.port);
}

}  // namespace

Endpoint parse_listen_address(std::string_view text) {
  text = trimmed(text);
  const auto port = text.starts_with(':') ? text.substr(1) : text;
  const bool is_port = parse_number<std::uint64_t>(port).has_value();
  const auto address = parse_redis_address(is_port ? std::format("127.0.0.1:{}", port) : text);
  require(address.password.empty(), "a listener has no password: Redis checks each client's own");
  require(!address.tls, "for TLS, give host:port with --tls-cert and --tls-key");
  return address.endpoint;
}

void check_listeners(const ProxyOptions& options) {
  std::vector<Endpoint> taken;
  for (const ListenerOptions& listener : options.listeners) {
    const Endpoint address = parse_listen_address(listener.listen);
    const auto require_of_listener = [&](bool condition, std::string_view message) {
      if (condition) return;
      throw std::invalid_argument{std::format("the listener on {} {}", address.name(), message)};
    };
    require_of_listener(!trimmed(listener.redis).empty(), "has no server: give --redis");
    require_of_listener(
        std::ranges::none_of(taken,
                             [&](const Endpoint& other) { return is_same_place(address, other); }),
        "is given twice");
    taken.push_back(address);
    require_of_listener(!is_same_place(address, parse_redis_address(listener.redis).endpoint),
                        "would forward to itself: --listen and --redis must differ");
    const bool has_tls = !listener.tls.certificate.empty();
    require_of_listener(has_tls || listener.tls == TlsFiles{},
                        "needs --tls-cert and --tls-key together, also to use --tls-ca");
    require_of_listener(address.is_local() || has_tls || options.insecure,
                        "reaches beyond this machine, where passwords and data could be read; give "
                        "--tls-cert and --tls-key, or --insecure");
  }
}

}  // namespace precog
