#include "agent/failover/server_index.h"

namespace precog::agent {

std::vector<ServerIndex::Key> ServerIndex::keys_of(const ServerHistory& server) {
  const std::hash<std::string> hash;
  const Lineage& lineage = server.lineage;
  std::vector<Key> keys{
      {Link::listed_under, hash(server.name)},
      {Link::has_id, lineage.id},
      {lineage.promoted ? Link::promoted_from : Link::restored_from, lineage.former_id}};
  if (server.listing) keys.emplace_back(Link::listed_under, hash(server.listing->primary));
  for (const std::uint64_t id : server.past_ids) keys.emplace_back(Link::has_id, id);
  std::erase_if(keys, [](const Key& key) { return key.second == 0; });
  return keys;
}

void ServerIndex::update(const ServerHistory& server) {
  auto keys = keys_of(server);
  if (keys == keys_[server.name]) return;
  erase(server.name);
  for (const Key& key : keys) names_[key].insert(server.name);
  keys_[server.name] = std::move(keys);
}

void ServerIndex::erase(const std::string& name) {
  for (const Key& key : keys_[name]) {
    names_[key].erase(name);
    if (names_[key].empty()) names_.erase(key);
  }
  keys_.erase(name);
}

std::set<std::string> ServerIndex::related_to(const ServerHistory& server) const {
  std::set<std::string> related;
  const auto add = [&](Link link, std::uint64_t value) {
    if (const auto found = names_.find({link, value}); found != names_.end()) {
      related.insert_range(found->second);
    }
  };
  for (const auto& [link, value] : keys_of(server)) {
    // Any number of servers may have been seeded from one dump, which does not relate them.
    if (link != Link::restored_from) add(link, value);
    if (link == Link::has_id || link == Link::restored_from) add(Link::promoted_from, value);
    if (link != Link::promoted_from) continue;
    add(Link::has_id, value);
    add(Link::restored_from, value);
  }
  return related;
}

}  // namespace precog::agent
