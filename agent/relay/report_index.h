#pragma once

#include <set>
#include <unordered_map>

#include "agent/relay/shard_reports.h"

namespace precog::agent {

// Files claims so that a shard has one dossier, under whatever names its upstreams know it by.
class ReportIndex {
 public:
  using Id = std::uint64_t;

  // In place of the upstream's last claim that was sent under the same name.
  void file(const std::string& upstream, UpstreamReport claim);
  void retract(const std::string& upstream, const std::string& sent_as);
  // Only once it has no claims.
  void discard(Id id) { files_.erase(id); }

  ShardReports& at(Id id) { return files_.at(id).dossier; }
  std::set<Id> named(const std::string& name) const;
  // By the names that it sent.
  std::map<std::string, Id> claimed_by(const std::string& upstream) const;
  bool empty() const { return files_.empty() && ids_by_name_.empty() && ids_by_upstream_.empty(); }

  // Those that need looking at again.
  std::set<Id> changed;

 private:
  struct File {
    ShardReports dossier;
    std::set<std::string> names;  // Those under which it is indexed.
  };

  void regroup(Id id);
  void index(Id id);

  std::unordered_map<Id, File> files_;
  Id last_id_ = 0;
  std::unordered_map<std::string, std::set<Id>> ids_by_name_;
  std::map<std::string, std::map<std::string, Id>> ids_by_upstream_;
};

}  // namespace precog::agent
