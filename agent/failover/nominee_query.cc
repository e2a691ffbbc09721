#include "agent/failover/nominee_query.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "redis/blocking_connection.h"
#include "redis/topology.h"

namespace precog::agent {
namespace {

// A slower answer would gain little over the announcement.
constexpr Duration sentinel_timeout = 300ms;
constexpr std::size_t most_sentinels = 15;

std::optional<std::string> nominee_among(Reply replicas) {
  std::erase_if(replicas.elements, [](const Reply& replica) {
    return !std::ranges::contains(split(sentinel_field(replica, "flags"), ','), "promoted");
  });
  const auto nominees = parse_sentinel_members(replicas);
  if (nominees.empty()) return std::nullopt;
  return nominees.front().endpoint.name();
}

}  // namespace

NomineeQuery::NomineeQuery(std::string set, std::vector<ConnectionSettings> logins,
                           Listener listener)
    : set_{std::move(set)},
      thread_{[this, logins = std::move(logins),
               listener = std::move(listener)](const std::stop_token& stop) {
        const std::stop_callback on_stop{stop, [this] { interrupt_.raise(); }};
        std::optional<std::string> nominee;
        for (const ConnectionSettings& login : logins) {
          if (!nominee) nominee = ask_all(login);
        }
        listener(nominee);
      }} {}

std::optional<std::string> NomineeQuery::ask_all(ConnectionSettings login) const {
  const auto peers = ask(login, "SENTINELS");
  if (!peers) return std::nullopt;
  std::vector sentinels{Member{.endpoint = login.address.endpoint}};
  sentinels.append_range(parse_sentinel_members(*peers));
  std::erase_if(sentinels, [](const Member& sentinel) { return sentinel.failed; });
  for (const Member& sentinel : sentinels | std::views::take(most_sentinels)) {
    login.address.endpoint = sentinel.endpoint;
    if (auto nominee = ask(login, "REPLICAS").and_then(nominee_among)) return nominee;
  }
  return std::nullopt;
}

std::optional<Reply> NomineeQuery::ask(const ConnectionSettings& sentinel,
                                       std::string_view list) const try {
  const Instant deadline = clock_now() + sentinel_timeout;
  BlockingConnection connection{sentinel, deadline, interrupt_.fd()};
  connection.queue(std::initializer_list<std::string_view>{"SENTINEL", list, set_});
  return connection.require_reply(deadline, interrupt_.fd());
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace precog::agent
