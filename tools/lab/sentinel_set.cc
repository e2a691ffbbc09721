#include "tools/lab/sentinel_set.h"

#include <algorithm>

#include "redis/topology.h"
#include "tools/lab/eventually.h"

namespace precog::lab {

SentinelSet::SentinelSet(Options options) : options_{std::move(options)} {
  using std::to_string;
  std::vector<std::string> arguments{"--repl-diskless-sync-delay", "0"};
  if (const std::string& password = options_.password; !password.empty()) {
    arguments.insert(arguments.end(), {"--requirepass", password, "--masterauth", password});
  }
  const std::string port = to_string(servers_.emplace_back(arguments).port());
  arguments.insert(arguments.end(), {"--replicaof", "127.0.0.1", port});
  for (std::size_t i = 0; i < options_.replicas; ++i) servers_.emplace_back(arguments);
  // Sentinel looks for replicas at once, and then only every ten seconds.
  for (std::size_t i = 0; i < options_.replicas; ++i) replica(i).await_sync();

  arguments = {"--sentinel"};
  if (!options_.sentinel_password.empty()) {
    arguments.insert(arguments.begin(), {"--requirepass", options_.sentinel_password});
  }
  const auto quorum = options_.quorum > 0 ? options_.quorum : options_.sentinels / 2 + 1;
  for (std::size_t i = 0; i < options_.sentinels; ++i) {
    const RedisServer& added = sentinels_.emplace_back(arguments);
    added.call({"SENTINEL", "MONITOR", name(), "127.0.0.1", port, to_string(quorum)});
    // A split vote is tried again after twice the failover timeout.
    added.call({"SENTINEL", "SET", name(), "failover-timeout", "4000", "down-after-milliseconds",
                to_string(options_.down_after.count())});
    if (options_.password.empty()) continue;
    added.call({"SENTINEL", "SET", name(), "auth-pass", options_.password});
  }
  for (const RedisServer& each : sentinels_) {
    const auto count = [&](std::string_view members, std::string_view field, std::string_view is) {
      return static_cast<std::size_t>(std::ranges::count_if(
          each.call({"SENTINEL", members, name()}).elements,
          [&](const Reply& entry) { return sentinel_field(entry, field) == is; }));
    };
    await("the Sentinels to know the set", [&] {
      return count("REPLICAS", "master-link-status", "ok") == options_.replicas &&
             count("SENTINELS", "flags", "sentinel") == options_.sentinels - 1;
    });
  }
}

// This retries, because a Sentinel refuses while its INFO of the replica is old, and does nothing
// for 30 s after its process was paused (TILT).
void SentinelSet::fail_over(std::size_t by) {
  auto connection = sentinel(by).connect();
  await("a failover", [&] {
    const Reply primary_address = connection.call({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name()});
    if (primary_address.elements.at(1).text != std::to_string(primary().port())) return true;
    connection.call({"SENTINEL", "FAILOVER", name()});
    return false;
  });
}

}  // namespace precog::lab
