#include "agent/relay/report_index.h"

#include <algorithm>

#include "agent/relay/names.h"
#include "proto/update.h"

namespace precog::agent {

void ReportIndex::file(const std::string& upstream, UpstreamReport claim) {
  Id& id = ids_by_upstream_[upstream][claim.sent_as];
  const Id former = id;
  if (former != 0) {
    auto& claims = at(id).claims;
    UpstreamReport& held = claims.at(upstream);
    if (held.verdict.shard == claim.verdict.shard &&
        held.verdict.aliases == claim.verdict.aliases) {
      held = std::move(claim);
      changed.insert(id);
      return;
    }
    const auto is_linked = [&](const auto& other) {
      return other.first != upstream && same_shard(other.second.verdict, claim.verdict);
    };
    if (claims.size() > 1 && std::ranges::none_of(claims, is_linked)) {
      claims.erase(upstream);
      regroup(former);
      id = 0;
    }
  }
  if (id == 0) id = ++last_id_;
  files_[id].dossier.claims[upstream] = std::move(claim);
  regroup(id);
}

void ReportIndex::retract(const std::string& upstream, const std::string& sent_as) {
  const auto ids = ids_by_upstream_.find(upstream);
  if (ids == ids_by_upstream_.end() || !ids->second.contains(sent_as)) return;
  const Id id = ids->second.extract(sent_as).mapped();
  at(id).claims.erase(upstream);
  at(id).unfollow(upstream);
  if (ids->second.empty()) ids_by_upstream_.erase(ids);
  regroup(id);
}

std::set<ReportIndex::Id> ReportIndex::named(const std::string& name) const {
  const auto ids = ids_by_name_.find(name);
  return ids == ids_by_name_.end() ? std::set<Id>{} : ids->second;
}

std::map<std::string, ReportIndex::Id> ReportIndex::claimed_by(const std::string& upstream) const {
  const auto ids = ids_by_upstream_.find(upstream);
  return ids == ids_by_upstream_.end() ? std::map<std::string, Id>{} : ids->second;
}

// Joins it with the other dossiers of its shard, into the oldest.
void ReportIndex::regroup(Id id) {
  index(id);
  std::set<Id> neighbours;
  for (const auto& name : files_.at(id).names) neighbours.merge(named(name));
  neighbours.erase(id);
  for (const Id other : neighbours) {
    if (!at(id).belongs_with(at(other))) continue;
    const Id gone = std::max(id, other);
    id = std::min(id, other);
    for (const auto& [upstream, claim] : at(gone).claims)
      ids_by_upstream_.at(upstream).at(claim.sent_as) = id;
    at(id).absorb(at(gone));
    index(gone);
    index(id);
  }
}

void ReportIndex::index(Id id) {
  File& file = files_.at(id);
  std::set<std::string> names;
  for (const auto& [upstream, claim] : file.dossier.claims) {
    for (auto& name : all_names(claim.verdict)) names.insert(std::move(name));
  }
  changed.insert(id);
  file.names.insert(names.begin(), names.end());
  for (const auto& name : file.names) {
    auto& ids = ids_by_name_[name];
    ids.insert(id);
    changed.insert(ids.begin(), ids.end());
    if (!names.contains(name)) ids.erase(id);
    if (ids.empty()) ids_by_name_.erase(name);
  }
  file.names = std::move(names);
}

}  // namespace precog::agent
