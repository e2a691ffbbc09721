#include "agent/failover/role_poller.h"

#include <utility>

#include "agent/failover/listing.h"
#include "common/clock.h"
#include "common/stoppable_sleep.h"
#include "models/lineage.h"
#include "redis/blocking_connection.h"
#include "redis/samples/info_parser.h"

namespace precog::agent {
namespace {

constexpr Duration role_poll_interval = 100ms;
// With `shortest_outage`, this lifts a cut within two seconds of the new primary's freezing.
constexpr Duration role_poll_timeout = 600ms;

Verdict ask_role(BlockingConnection& connection, const RedisAddress& address, int interrupt) {
  using models::InfoField;
  const auto call = [&](std::initializer_list<std::string_view> command) {
    connection.queue(command);
    return connection.require_reply(clock_now() + role_poll_timeout, interrupt);
  };
  const models::Info info = parse_info(call({"INFO"}).text).info;
  if (!info[InfoField::is_replica] || info.is(InfoField::loading)) return {};
  Verdict verdict{.state = State::ok,
                  .role = info.is(InfoField::is_replica) ? Role::replica : Role::primary,
                  .lineage = models::lineage_of(info)};
  if (!info.is(InfoField::cluster_enabled)) return verdict;
  for (const Group& group : parse_cluster(call({"CLUSTER", "NODES"}).text, {}, address).groups) {
    if (group.primary.answered && !group.slots.empty()) verdict.term = term_of(group);
  }
  return verdict;
}

}  // namespace

RolePoller::RolePoller(std::string shard, ConnectionSettings settings, Listener listener)
    : shard_{std::move(shard)},
      settings_{std::move(settings)},
      listener_{std::move(listener)},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void RolePoller::run(const std::stop_token& stop) const {
  const std::stop_callback on_stop{stop, [this] { interrupt_.raise(); }};
  std::optional<BlockingConnection> connection;
  Duration pause{};
  while (sleep_unless_stopped(stop, pause)) {
    Verdict verdict;
    try {
      if (!connection) {
        connection.emplace(settings_, clock_now() + 2 * role_poll_timeout, interrupt_.fd());
      }
      verdict = ask_role(*connection, settings_.address, interrupt_.fd());
      pause = role_poll_interval;
    } catch (const std::exception&) {
      connection.reset();
      pause = 5 * role_poll_interval;  // To spare a server that is full, or refuses the login.
    }
    verdict.shard = shard_;
    listener_(verdict);
  }
}

}  // namespace precog::agent
