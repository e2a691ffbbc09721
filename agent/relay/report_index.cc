#include "agent/relay/report_index.h"

#include <algorithm>

#include "agent/relay/shard_names.h"
#include "proto/update.h"

namespace precog::agent {

void ReportIndex::put(const std::string& upstream, UpstreamReport report) {
  Id& id = ids_by_upstream_[upstream][report.sent_as];
  const Id former = id;
  if (former != 0) {
    auto& by_upstream = at(id).by_upstream;
    UpstreamReport& held = by_upstream.at(upstream);
    if (held.verdict.shard == report.verdict.shard &&
        held.verdict.aliases == report.verdict.aliases) {
      held = std::move(report);
      changed.insert(id);
      return;
    }
    const auto is_linked = [&](const auto& other) {
      return other.first != upstream && same_shard(other.second.verdict, report.verdict);
    };
    if (by_upstream.size() > 1 && std::ranges::none_of(by_upstream, is_linked)) {
      by_upstream.erase(upstream);
      regroup(former);
      id = 0;
    }
  }
  if (id == 0) id = ++last_id_;
  entries_[id].reports.by_upstream[upstream] = std::move(report);
  regroup(id);
}

void ReportIndex::erase(const std::string& upstream, const std::string& sent_as) {
  const auto ids = ids_by_upstream_.find(upstream);
  if (ids == ids_by_upstream_.end() || !ids->second.contains(sent_as)) return;
  const Id id = ids->second.extract(sent_as).mapped();
  at(id).by_upstream.erase(upstream);
  at(id).unfollow(upstream);
  if (ids->second.empty()) ids_by_upstream_.erase(ids);
  regroup(id);
}

std::set<ReportIndex::Id> ReportIndex::named(const std::string& name) const {
  const auto ids = ids_by_name_.find(name);
  return ids == ids_by_name_.end() ? std::set<Id>{} : ids->second;
}

std::map<std::string, ReportIndex::Id> ReportIndex::reported_by(const std::string& upstream) const {
  const auto ids = ids_by_upstream_.find(upstream);
  return ids == ids_by_upstream_.end() ? std::map<std::string, Id>{} : ids->second;
}

// Merges the entry with any others that describe the same shard. The oldest id is kept.
void ReportIndex::regroup(Id id) {
  reindex(id);
  std::set<Id> neighbours;
  for (const auto& name : entries_.at(id).names) neighbours.merge(named(name));
  neighbours.erase(id);
  for (const Id other : neighbours) {
    if (!at(id).belongs_with(at(other))) continue;
    const Id gone = std::max(id, other);
    id = std::min(id, other);
    for (const auto& [upstream, report] : at(gone).by_upstream)
      ids_by_upstream_.at(upstream).at(report.sent_as) = id;
    at(id).absorb(at(gone));
    reindex(gone);
    reindex(id);
  }
}

void ReportIndex::reindex(Id id) {
  Entry& entry = entries_.at(id);
  std::set<std::string> names;
  for (const auto& [upstream, report] : entry.reports.by_upstream) {
    for (auto& name : all_names(report.verdict)) names.insert(std::move(name));
  }
  changed.insert(id);
  entry.names.insert(names.begin(), names.end());
  for (const auto& name : entry.names) {
    auto& ids = ids_by_name_[name];
    ids.insert(id);
    changed.insert(ids.begin(), ids.end());
    if (!names.contains(name)) ids.erase(id);
    if (ids.empty()) ids_by_name_.erase(name);
  }
  entry.names = std::move(names);
}

}  // namespace precog::agent
