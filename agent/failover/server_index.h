#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "agent/failover/server_history.h"

namespace precog::agent {

// Finds the few servers that may be of one set with another, among a fleet's thousands.
class ServerIndex {
 public:
  // To be called whenever the server's lineage or listing may have changed.
  void update(const ServerHistory& server);
  void erase(const std::string& name);
  // Includes the server itself.
  std::set<std::string> related_to(const ServerHistory& server) const;

 private:
  enum class Link : std::uint8_t { has_id, promoted_from, restored_from, listed_under };
  using Key = std::pair<Link, std::uint64_t>;

  static std::vector<Key> keys_of(const ServerHistory& server);

  std::map<Key, std::set<std::string>> names_;
  std::unordered_map<std::string, std::vector<Key>> keys_;
};

}  // namespace precog::agent
