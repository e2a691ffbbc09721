#include "agent/relay/shard_names.h"

#include <algorithm>
#include <stdexcept>

#include "common/text.h"
#include "proto/update.h"

namespace precog::agent {
namespace {

std::optional<Endpoint> parse(const std::string& name) {
  try {
    return parse_redis_address(name).endpoint;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

bool is_global_address(const std::string& name) {
  const auto endpoint = address_of(name);
  if (!endpoint || is_local_name(name)) return false;
  const std::string& host = endpoint->host;
  return host.contains(':') || host.find_first_not_of("0123456789.") == std::string::npos;
}

}  // namespace

bool is_local_name(const std::string& name) {
  auto endpoint = parse(name);
  if (!endpoint) {
    // The names of queues and databases end in their server's name: "postgres:localhost:5432",
    // "list:a@10.0.0.1:6379/0".
    const auto at = name.rfind('@');
    const std::string_view server = at == std::string::npos ? split_once(name, ':').second
                                                            : std::string_view{name}.substr(at + 1);
    if (server.starts_with("unix:") || server.starts_with('/')) return true;
    endpoint = parse(std::string{split_once(server, '/').first});
  }
  return endpoint &&
         (endpoint->is_local() || endpoint->host == "0.0.0.0" || endpoint->host == "::");
}

bool has_local_name(const Verdict& verdict) {
  return std::ranges::any_of(all_names(verdict), is_local_name);
}

bool drop_local_names(Verdict& verdict) {
  auto names = all_names(verdict);
  std::erase_if(names, is_local_name);
  if (names.empty()) return false;
  verdict.shard = names.front();
  verdict.aliases.assign(names.begin() + 1, names.end());
  return true;
}

bool same_shard(const Verdict& a, const Verdict& b) {
  const auto others = all_names(b);
  return std::ranges::any_of(all_names(a), [&](const std::string& name) {
    return std::ranges::contains(others, name) &&
           (name == a.shard || name == b.shard || is_global_address(name));
  });
}

std::optional<Endpoint> address_of(const std::string& shard) {
  auto endpoint = parse(shard);
  return endpoint && endpoint->name() == shard ? endpoint : std::nullopt;
}

}  // namespace precog::agent
