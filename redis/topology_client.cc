#include "redis/topology_client.h"

#include <algorithm>
#include <array>
#include <format>

#include "common/clock.h"
#include "common/printable.h"
#include "common/text.h"
#include "redis/errors.h"

namespace precog {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::size_t longest_reply = 16U << 20;
constexpr std::size_t most_servers = 4096;
constexpr std::size_t longest_event = 4096;
constexpr int most_events_per_second = 5000;

// +switch-master comes only when a failover ends; the Sentinel that leads it knows sooner.
constexpr std::array<std::string_view, 6> subscribe_command{
    "SUBSCRIBE", "+switch-master", "+promoted-slave", "+sdown", "-sdown", "+slave"};

// Selects no database: a Sentinel has none, and the topology needs none.
ConnectionSettings for_topology(ConnectionSettings settings, std::size_t reply_limit) {
  settings.address.database = 0;
  settings.reply_limit = reply_limit;
  return settings;
}

void throw_if_refused(const Reply& reply, std::string_view command, std::string_view expected) {
  if (!reply.is_error()) return;
  if (reply.error_code() == "ERR") throw std::runtime_error{std::format("it is not {}", expected)};
  throw std::runtime_error{std::format("it refused {} ({})", command, kind_of_error(reply))};
}

void throw_if_too_many(std::size_t servers) {
  if (servers <= most_servers) return;
  throw std::runtime_error{std::format("it lists more than {} servers", most_servers)};
}

}  // namespace

TopologyClient::TopologyClient(const TopologySource& source, const ConnectionSettings& settings,
                               Duration timeout, int stop)
    : source_{source},
      settings_{for_topology(settings, longest_reply)},
      timeout_{timeout},
      stop_{stop},
      connection_{settings_, clock_now() + timeout, stop} {
  if (source.kind != TopologySource::Kind::sentinel) return;
  // Subscribe before the first fetch, so that no change falls between the two.
  events_.emplace(for_topology(settings, longest_event), clock_now() + timeout, stop);
  events_->queue(subscribe_command);
  if (receive(*events_).is_error()) events_.reset();
}

TopologyClient::View TopologyClient::fetch() {
  View view = source_.kind == TopologySource::Kind::cluster ? fetch_cluster() : fetch_sentinel();
  connection_.require_no_reply();
  return view;
}

bool TopologyClient::await_event(Instant deadline, int wake) {
  while (events_) {
    const auto message = events_->receive(deadline, wake);
    if (!message) break;
    if (const auto now = clock_now(); now - events_counted_since_ > 1s) {
      events_counted_since_ = now;
      event_count_ = 0;
    }
    if (++event_count_ > most_events_per_second) events_.reset();
    const auto& parts = message->elements;
    if (parts.size() < 3 || parts[0].text != "message") continue;
    const auto words = split(parts[2].text, ' ');
    if (source_.set.empty() || std::ranges::contains(words, source_.set)) return true;
  }
  return false;
}

TopologyClient::View TopologyClient::fetch_cluster() {
  connection_.queue(Words{"CLUSTER", "NODES"});
  connection_.queue(Words{"CLUSTER", "SLOTS"});
  const Reply nodes = receive(connection_);
  throw_if_refused(nodes, "CLUSTER NODES", "a Cluster node");
  throw_if_too_many(std::ranges::count(nodes.text, '\n'));
  View view{.topology = parse_cluster(nodes.text, receive(connection_), settings_.address)};
  const auto& groups = view.topology.groups;
  // A node that has been removed from its Cluster answers like this.
  if (std::ranges::all_of(groups, [](const Group& group) { return group.slots.empty(); })) {
    throw std::runtime_error{"it knows of no node that serves a slot"};
  }
  for (const Group& group : groups) {
    view.peers.push_back(group.primary);
    view.peers.append_range(group.replicas);
  }
  return view;
}

TopologyClient::View TopologyClient::fetch_sentinel() {
  connection_.queue(Words{"SENTINEL", "MASTERS"});
  Reply sets = receive(connection_);
  throw_if_refused(sets, "SENTINEL MASTERS", "a Sentinel");
  std::erase_if(sets.elements, [&](const Reply& set) {
    return !source_.set.empty() && sentinel_field(set, "name") != source_.set;
  });
  std::size_t servers = sets.elements.size();
  throw_if_too_many(servers);
  for (const Reply& set : sets.elements) {
    connection_.queue(Words{"SENTINEL", "REPLICAS", sentinel_field(set, "name")});
    connection_.queue(Words{"SENTINEL", "SENTINELS", sentinel_field(set, "name")});
  }
  View view{.topology = {.asked = settings_.address.endpoint}};
  for (const Reply& set : sets.elements) {
    const Reply replicas = receive(connection_);
    throw_if_too_many(servers += replicas.elements.size());
    auto group = parse_sentinel_set(set, replicas);
    if (group) view.topology.groups.push_back(*std::move(group));
    for (Member& peer : parse_sentinel_members(receive(connection_))) {
      if (!std::ranges::contains(view.peers, peer)) view.peers.push_back(std::move(peer));
      throw_if_too_many(view.peers.size());
    }
  }
  if (view.topology.groups.empty()) {
    throw std::runtime_error{source_.set.empty() ? "it watches no set"
                                                 : "it watches no set named " + source_.set};
  }
  std::ranges::sort(view.topology.groups, {}, &Group::name);
  return view;
}

Reply TopologyClient::receive(BlockingConnection& connection) const {
  return connection.require_reply(clock_now() + timeout_, stop_);
}

}  // namespace precog
