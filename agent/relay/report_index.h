#pragma once

#include <set>
#include <unordered_map>

#include "agent/relay/shard_reports.h"

namespace precog::agent {

// Groups reports by shard, whatever names the upstreams know that shard by.
class ReportIndex {
 public:
  using Id = std::uint64_t;

  // Replaces the upstream's last report that was sent under the same name.
  void put(const std::string& upstream, UpstreamReport report);
  void erase(const std::string& upstream, const std::string& sent_as);
  // Only once the shard has no reports.
  void discard(Id id) {
    entries_.erase(id);
    changed.erase(id);
  }

  ShardReports& at(Id id) { return entries_.at(id).reports; }
  std::set<Id> named(const std::string& name) const;
  // The upstream's shards, by the names that it sent.
  std::map<std::string, Id> reported_by(const std::string& upstream) const;
  bool empty() const {
    return entries_.empty() && ids_by_name_.empty() && ids_by_upstream_.empty();
  }

  // The shards whose verdicts must be decided again.
  std::set<Id> changed;

 private:
  struct Entry {
    ShardReports reports;
    std::set<std::string> names;  // Those under which it is indexed.
  };

  void regroup(Id id);
  void reindex(Id id);

  std::unordered_map<Id, Entry> entries_;
  Id last_id_ = 0;
  std::unordered_map<std::string, std::set<Id>> ids_by_name_;
  std::map<std::string, std::map<std::string, Id>> ids_by_upstream_;
};

}  // namespace precog::agent
