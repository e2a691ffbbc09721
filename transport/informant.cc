#include "transport/informant.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "transport/text.h"

namespace precog {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::size_t longest_reply = 16U << 20;

// +switch-master comes only when a failover ends; the Sentinel that leads it knows sooner.
constexpr std::array<std::string_view, 6> subscription{
    "SUBSCRIBE", "+switch-master", "+promoted-slave", "+sdown", "-sdown", "+slave"};

// A Sentinel has no databases, and the topology is in none.
ConnectionSettings for_asking(ConnectionSettings settings) {
  settings.address.database = 0;
  settings.reply_limit = longest_reply;
  return settings;
}

void throw_if_refused(const Reply& reply, std::string_view command, std::string_view expected) {
  if (!reply.is_error()) return;
  const auto code = reply.error_code();
  if (code == "ERR") throw std::runtime_error{fmt::format("it is not {}", expected)};
  const bool is_word = code.size() <= 16 && std::ranges::all_of(code, [](unsigned char c) {
                         return std::isupper(c) != 0;
                       });
  throw std::runtime_error{fmt::format("it refused {} ({})", command, is_word ? code : "error")};
}

}  // namespace

Informant::Informant(const TopologySource& source, const ConnectionSettings& settings,
                     Clock::duration patience, int stop)
    : source_{source},
      settings_{for_asking(settings)},
      patience_{patience},
      stop_{stop},
      connection_{settings_, Clock::now() + patience, stop} {
  if (source.kind != TopologySource::Kind::sentinel) return;
  // Before the first question, so that no change falls between the two.
  news_.emplace(settings_, Clock::now() + patience, stop);
  news_->queue(subscription);
  if (receive(*news_).is_error()) news_.reset();
}

Informant::View Informant::ask() {
  return source_.kind == TopologySource::Kind::cluster ? ask_cluster() : ask_sentinel();
}

bool Informant::await_news(Clock::time_point deadline, int wake) {
  while (const auto message = news_->receive(deadline, wake)) {
    const auto& parts = message->elements;
    if (parts.size() < 3 || parts[0].text != "message") continue;
    const auto words = split(parts[2].text, ' ');
    if (source_.set.empty() || std::ranges::count(words, source_.set) > 0) return true;
  }
  return false;
}

Informant::View Informant::ask_cluster() {
  connection_.queue(Words{"CLUSTER", "NODES"});
  connection_.queue(Words{"CLUSTER", "SLOTS"});
  const Reply nodes = receive(connection_);
  throw_if_refused(nodes, "CLUSTER NODES", "a Cluster node");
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

Informant::View Informant::ask_sentinel() {
  connection_.queue(Words{"SENTINEL", "MASTERS"});
  Reply sets = receive(connection_);
  throw_if_refused(sets, "SENTINEL MASTERS", "a Sentinel");
  std::erase_if(sets.elements, [&](const Reply& set) {
    return !source_.set.empty() && sentinel_field(set, "name") != source_.set;
  });
  for (const Reply& set : sets.elements) {
    connection_.queue(Words{"SENTINEL", "REPLICAS", sentinel_field(set, "name")});
    connection_.queue(Words{"SENTINEL", "SENTINELS", sentinel_field(set, "name")});
  }
  View view{.topology = {.asked = settings_.address.endpoint}};
  for (const Reply& set : sets.elements) {
    auto group = parse_sentinel_set(set, receive(connection_));
    if (group) view.topology.groups.push_back(*std::move(group));
    for (Member& peer : parse_sentinel_members(receive(connection_))) {
      if (std::ranges::count(view.peers, peer) == 0) view.peers.push_back(std::move(peer));
    }
  }
  if (view.topology.groups.empty()) {
    throw std::runtime_error{source_.set.empty() ? "it watches no set"
                                                 : "it watches no set named " + source_.set};
  }
  std::ranges::sort(view.topology.groups, {}, &Group::name);
  return view;
}

Reply Informant::receive(BlockingConnection& connection) const {
  auto reply = connection.receive(Clock::now() + patience_, stop_);
  if (!reply) throw ConnectionError{ConnectionError::Kind::unreachable, "no answer in time"};
  return *std::move(reply);
}

}  // namespace precog
