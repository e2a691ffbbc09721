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
constexpr std::size_t longest_news = 4096;
constexpr int most_news_per_second = 5000;

// +switch-master comes only when a failover ends; the Sentinel that leads it knows sooner.
constexpr std::array<std::string_view, 6> subscription{
    "SUBSCRIBE", "+switch-master", "+promoted-slave", "+sdown", "-sdown", "+slave"};

// A Sentinel has no databases, and the topology is in none.
ConnectionSettings for_asking(ConnectionSettings settings, std::size_t reply_limit) {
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
                               Duration patience, int stop)
    : source_{source},
      settings_{for_asking(settings, longest_reply)},
      patience_{patience},
      stop_{stop},
      connection_{settings_, clock_now() + patience, stop} {
  if (source.kind != TopologySource::Kind::sentinel) return;
  // Before the first question, so that no change falls between the two.
  news_.emplace(for_asking(settings, longest_news), clock_now() + patience, stop);
  news_->queue(subscription);
  if (receive(*news_).is_error()) news_.reset();
}

TopologyClient::View TopologyClient::ask() {
  View view = source_.kind == TopologySource::Kind::cluster ? ask_cluster() : ask_sentinel();
  connection_.require_silence();
  return view;
}

bool TopologyClient::await_news(Instant deadline, int wake) {
  while (news_) {
    const auto message = news_->receive(deadline, wake);
    if (!message) break;
    if (const auto now = clock_now(); now - news_counted_since_ > std::chrono::seconds{1}) {
      news_counted_since_ = now;
      news_count_ = 0;
    }
    if (++news_count_ > most_news_per_second) news_.reset();
    const auto& parts = message->elements;
    if (parts.size() < 3 || parts[0].text != "message") continue;
    const auto words = split(parts[2].text, ' ');
    if (source_.set.empty() || std::ranges::count(words, source_.set) > 0) return true;
  }
  return false;
}

TopologyClient::View TopologyClient::ask_cluster() {
  connection_.queue(Words{"CLUSTER", "NODES"});
  connection_.queue(Words{"CLUSTER", "SLOTS"});
  const Reply nodes = receive(connection_);
  throw_if_refused(nodes, "CLUSTER NODES", "a Cluster node");
  throw_if_too_many(std::ranges::count(nodes.text, '\n'));
  View view{.topology = parse_cluster(nodes.text, receive(connection_), settings_.address)};
  const auto& groups = view.topology.groups;
  // As a node says that has been taken out of its Cluster.
  if (std::ranges::all_of(groups, [](const Group& group) { return group.slots.empty(); })) {
    throw std::runtime_error{"it knows of no node that serves a slot"};
  }
  for (const Group& group : groups) {
    view.peers.push_back(group.primary);
    view.peers.insert(view.peers.end(), group.replicas.begin(), group.replicas.end());
  }
  return view;
}

TopologyClient::View TopologyClient::ask_sentinel() {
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
      if (std::ranges::count(view.peers, peer) == 0) view.peers.push_back(std::move(peer));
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
  return connection.require_reply(clock_now() + patience_, stop_);
}

}  // namespace precog
