#include "agent/http/page_data.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "agent/json.h"

namespace precog::agent {
namespace {

using Series = ShardTimeSeries::Series;

constexpr std::size_t rows_per_page = 100;
constexpr std::size_t most_clusters = 60;
// Most cuts are over long before anybody looks, so a shard is listed as "recovered" for this long.
constexpr Duration recent = 10min;

// A rank is a display state, from worst to best, with "recovered" put in before "ok".
constexpr std::size_t rank_count = display_state_count + 1;
using Counts = std::array<std::size_t, rank_count>;

const char* rank_name(std::size_t rank) {
  if (rank == display_state_count) return name(DisplayState::ok);
  return rank == display_state_count - 1 ? "recovered"
                                         : display_state_names[display_state_count - 1 - rank];
}

std::size_t rank_of(const ShardRecord& shard, Instant now) {
  const auto& cuts = shard.log.cuts();
  const bool was_cut = !cuts.empty() && now - cuts.front().ended.value_or(now) < recent;
  if (shard.state == DisplayState::ok && !was_cut) return display_state_count;
  return display_state_count - 1 - index_of(shard.state);
}

struct Row {
  std::size_t rank;
  double urgency;     // Lower is more urgent.
  std::size_t place;  // In order of name.
  const ShardRecord* shard;

  bool operator<(const Row& other) const {
    return std::tie(rank, urgency, place) < std::tie(other.rank, other.urgency, other.place);
  }
};

// The nearest forecast fault comes first, and among recoveries the latest.
double urgency(const ShardRecord& shard, std::size_t rank, Instant now) {
  if (rank == display_state_count - 1) return to_seconds(now - *shard.log.cuts().front().ended);
  return shard.seconds_to_fault(now).value_or(0);
}

bool matches(const FleetQuery& query, const Verdict& verdict, std::size_t rank) {
  const auto holds_text = [&](const std::string& field) {
    return strcasestr(field.c_str(), query.text.c_str()) != nullptr;
  };
  return (query.state.empty() || query.state == rank_name(rank)) &&
         (!query.cluster || query.cluster == verdict.cluster) &&
         (holds_text(verdict.shard) || holds_text(verdict.cluster) || holds_text(verdict.cause));
}

Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

Json json_of(const Counts& counts) {
  Json object;
  for (std::size_t rank = 0; rank < rank_count; ++rank) object[rank_name(rank)] = counts[rank];
  return object;
}

Json json_of(const AgentStatus& agent) {
  Json failing = Json::array();
  for (const DeliveryCounters* delivery :
       {&agent.deliveries.alertmanager, &agent.deliveries.webhook}) {
    if (delivery->failing > 0) failing.emplace_back(delivery->name);
  }
  return {{"host", agent.host},
          {"version", agent.version},
          {"time", to_seconds(agent.now.time_since_epoch() + agent.wall_offset)},
          {"counting_for", to_seconds(agent.now - agent.counting_since)},
          {"live", agent.is_live()},
          {"loop_silence", to_seconds(agent.loop_silence)},
          {"failing_alerts", std::move(failing)}};
}

// Times are in seconds before or after now.
Json describe(const ShardRecord& shard, Instant now) {
  const Verdict& verdict = shard.verdict;
  const auto& cuts = shard.log.cuts();
  return {{"shard", verdict.shard},
          {"cluster", verdict.cluster},
          {"role", verdict.role == Role::unknown ? "" : std::string{name(verdict.role)}},
          {"unfit", verdict.replica && !verdict.replica->fit},
          {"state", rank_name(rank_of(shard, now))},
          {"headline", headline(verdict)},
          {"cause", verdict.cause},
          {"evidence", verdict.evidence},
          {"for", to_seconds(now - shard.since)},
          {"fault_in", or_null(shard.seconds_to_fault(now))},
          {"last_cut",
           cuts.empty() ? Json() : Json(to_seconds(now - cuts.front().ended.value_or(now)))},
          {"last_cut_enforced", !cuts.empty() && !cuts.front().shadow},
          {"last_cause", cuts.empty() ? "" : cuts.front().cause}};
}

Json worst_clusters(const std::map<std::string_view, Counts>& clusters) {
  std::vector<std::pair<std::string_view, Counts>> sorted{clusters.begin(), clusters.end()};
  // Sort without the counts of recovered and ok shards, so that healthy clusters keep their places.
  for (auto& [cluster, counts] : sorted)
    counts[display_state_count - 1] = counts[display_state_count] = 0;
  std::ranges::sort(sorted, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  sorted.resize(std::min(sorted.size(), most_clusters));
  Json array = Json::array();
  for (const auto& [cluster, counts] : sorted) {
    array.push_back({{"name", cluster}, {"counts", json_of(clusters.at(cluster))}});
  }
  return array;
}

// Oldest first, a second apart, and ending now.
Json points(const ShardTimeSeries& time_series, Series series, Instant now) {
  Json array = Json::array();
  for (auto ago = ShardTimeSeries::seconds_kept - 1; ago >= 0; --ago) {
    const double value = time_series.at(series, now, ago);
    if (!array.empty() || !std::isnan(value)) array.emplace_back(std::round(value * 1e6) / 1e6);
  }
  return array;
}

Json json_of(const ShardTimeSeries& time_series, Instant now) {
  const auto resource = [&](Series series) {
    const auto usage = time_series.usage(series, now);
    return Json{{"points", points(time_series, series, now)},
                {"level", usage ? Json(usage->level) : Json()},
                {"limit", usage && usage->limit > 0 ? Json(usage->limit) : Json()}};
  };
  return {{"round_trip", points(time_series, Series::round_trip, now)},
          {"longest_wait", points(time_series, Series::longest_wait, now)},
          {"connections", resource(Series::connections)},
          {"memory", resource(Series::memory)},
          {"host_memory", resource(Series::host_memory)},
          {"evicts", time_series.evicts()}};
}

Json json_of(const CutLog::Cut& cut, Instant now) {
  constexpr std::array outcomes{"open", "right", "needless", "ordered", "prevented", "unseen"};
  return {{"ago", to_seconds(now - cut.began)},
          {"length", to_seconds(cut.ended.value_or(now) - cut.began)},
          {"standing", !cut.ended},
          {"shadow", cut.shadow},
          {"forecast", cut.forecast},
          {"headline", cut.headline},
          {"cause", cut.cause},
          {"evidence", cut.evidence},
          {"sequel", cut.follow_up},
          {"outcome", outcomes.at(std::to_underlying(cut.outcome))}};
}

Json in_full(const ShardRecord& shard, Instant now) {
  const Verdict& verdict = shard.verdict;
  Json cuts = Json::array();
  for (const auto& cut : shard.log.cuts()) cuts.push_back(json_of(cut, now));
  double cut_count = 0;
  for (const auto& [kind, totals] : shard.log.totals()) cut_count += totals.cuts;
  Json object = describe(shard, now);
  object["deadline"] = to_seconds(verdict.deadline);
  object["shadow"] = verdict.shadow;
  object["fault_spread"] = to_seconds(verdict.fault_in_spread.value_or(0ms));
  object["cuts"] = std::move(cuts);
  object["cut_count"] = std::llround(cut_count);
  object["time_series"] = shard.time_series ? json_of(*shard.time_series, now) : Json();
  return object;
}

}  // namespace

std::string fleet_json(const ShardStats& stats, const AgentStatus& agent, const FleetQuery& query) {
  Counts counts{};
  std::size_t shadowed = 0;
  std::map<std::string_view, Counts> clusters;
  std::vector<Row> rows;
  for (const auto& [name, shard] : stats.shards()) {
    const std::size_t rank = rank_of(shard, agent.now);
    ++counts[rank];
    ++clusters[shard.verdict.cluster][rank];
    if (shard.verdict.shadow) ++shadowed;
    if (!matches(query, shard.verdict, rank)) continue;
    rows.push_back({rank, urgency(shard, rank, agent.now), rows.size(), &shard});
  }

  const std::size_t first = query.offset < rows.size() ? query.offset : 0;
  const std::size_t end = std::min(first + rows_per_page, rows.size());
  std::partial_sort(rows.data(), rows.data() + end, rows.data() + rows.size());
  Json listed = Json::array();
  for (std::size_t i = first; i < end; ++i)
    listed.emplace_back(describe(*rows[i].shard, agent.now));

  return to_text({{"agent", json_of(agent)},
                  {"counts", json_of(counts)},
                  {"shadowed", shadowed},
                  {"cluster_count", clusters.size()},
                  {"clusters", worst_clusters(clusters)},
                  {"matching", rows.size()},
                  {"offset", first},
                  {"page_size", rows_per_page},
                  {"shards", std::move(listed)}});
}

std::string shard_json(const ShardStats& stats, const AgentStatus& agent,
                       const std::string& shard) {
  const auto place = stats.shards().find(shard);
  const bool known = place != stats.shards().end();
  return to_text(
      {{"agent", json_of(agent)}, {"shard", known ? in_full(place->second, agent.now) : Json()}});
}

}  // namespace precog::agent
