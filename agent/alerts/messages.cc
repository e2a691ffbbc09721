#include "agent/alerts/messages.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <chrono>
#include <format>

#include "agent/json.h"
#include "common/printable.h"

namespace precog::agent {
namespace {

// An alert that ended while Alertmanager was out of reach fires for this long once it is back.
constexpr Duration late_alert_lifetime = 1min;
constexpr std::size_t lines_per_heading = 5;
constexpr std::size_t names_per_heading = 25;
constexpr std::size_t longest_name = 120;

struct Wording {
  const char* name;
  const char* severity;
  const char* heading;
};

Wording wording(Level level) {
  constexpr std::array<Wording, level_count> table{{
      {},
      {"PrecogShardDrained", "info", "DRAINED"},
      {"PrecogShardWarning", "warning", "WARNING"},
      {"PrecogShardBlind", "warning", "BLIND"},
      {"PrecogShardWouldCut", "warning", "WOULD CUT (not enforced)"},
      {"PrecogShardCutBriefly", "warning", "BRIEF CUT"},
      {"PrecogShardCut", "critical", "CUT"},
      {"PrecogShardDemoted", "warning", "DEMOTED"},
      {"PrecogShardPromoted", "warning", "PROMOTED"},
  }};
  return table.at(index_of(level));
}

std::string subject(const Alert& alert) {
  if (alert.shard.empty()) {
    return std::format("{} more shard{}", alert.shards, alert.shards == 1 ? "" : "s");
  }
  const std::string shard = printable(alert.shard, longest_name);
  return alert.cluster.empty() ? shard : std::format("{} in {}", shard, alert.cluster);
}

std::string details(const Alert& alert) {
  return alert.history.empty() ? alert.description
                               : std::format("{} [{}]", alert.description, alert.history);
}

std::string timestamp(Instant time, const MessageContext& context) {
  const auto since_epoch = time.time_since_epoch() + context.wall_offset;
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::milliseconds>(
                                      std::chrono::sys_time<Duration>{since_epoch}));
}

// The labels are an alert's identity, so the cause, which may change, is not among them.
Json for_alertmanager(const Outbox::Item& item, const MessageContext& context) {
  const Alert& alert = item.alert;
  const Wording words = wording(alert.level);
  Json labels{{"alertname", words.name}, {"severity", words.severity}, {"agent", context.agent}};
  if (!alert.shard.empty()) labels["shard"] = alert.shard;
  if (!alert.cluster.empty()) labels["redis_cluster"] = alert.cluster;
  Instant ends = alert.ended.value_or(context.now + alert_lifetime);
  if (alert.ended && item.is_first && alert.ending != Alert::Ending::replaced) {
    ends = context.now + late_alert_lifetime;
  }
  return {{"labels", std::move(labels)},
          {"annotations",
           {{"summary", std::format("{}: {}", words.heading, subject(alert))},
            {"description", details(alert)},
            {"cause", alert.cause}}},
          {"startsAt", timestamp(alert.began, context)},
          {"endsAt", timestamp(ends, context)}};
}

// Keeps a name from becoming a link or a mention. Slack reads <...> as either. Compatible services
// read @name as a mention unless a zero-width space follows the sign, and those that always render
// Markdown make a link of [a](b).
std::string escaped_for_chat(const std::string& text) {
  std::string result =
      absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"](", "]\u200b("}});
  for (auto at = result.find('@'); at != std::string::npos; at = result.find('@', at + 1)) {
    // A queue's name ends in @ADDRESS, and should survive being copied.
    if (result[at + 1] < '0' || result[at + 1] > '9') result.insert(at + 1, "\u200b");
  }
  return result;
}

// The lines of a webhook's message under one heading.
struct Section {
  std::string heading;
  std::vector<std::pair<std::string, std::string>> lines;  // The subject, and what to say of it.

  std::string text() const {
    std::string result;
    for (std::size_t i = 0; i < std::min(lines.size(), names_per_heading); ++i) {
      const auto& [about, detail] = lines[i];
      if (i < lines_per_heading) {
        result += std::format("\n{}: {}: {}", heading, about, detail);
      } else {
        result += (i == lines_per_heading ? std::format("\n{} too: ", heading) : ", ") + about;
      }
    }
    if (lines.size() > names_per_heading) {
      result += std::format(" and {} others", lines.size() - names_per_heading);
    }
    return result;
  }
};

}  // namespace

std::string alertmanager_message(const std::vector<Outbox::Item>& items,
                                 const MessageContext& context) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(for_alertmanager(item, context));
  return to_text(array);
}

std::string webhook_message(const std::vector<Outbox::Item>& items, const MessageContext& context) {
  std::vector<Section> sections;
  Section over{"RECOVERED"};
  Section gone{"NO LONGER WATCHED"};
  Section shared_over{"OVER"};
  for (const auto& [alert, is_first] : items) {
    Section* section = nullptr;
    std::string detail = alert.history;
    if (is_first || !alert.ended) {
      const char* heading = wording(alert.level).heading;
      if (sections.empty() || sections.back().heading != heading) sections.push_back({heading});
      section = &sections.back();
      detail = details(alert);
    } else if (alert.ending == Alert::Ending::expired) {
      continue;
    } else if (alert.shard.empty()) {
      // Not called a recovery: its shards may have moved to another level, which has its own line.
      shared_over.lines.emplace_back(wording(alert.level).heading,
                                     "the shards that were not named");
    } else if (alert.ending != Alert::Ending::replaced) {
      section = alert.ending == Alert::Ending::withdrawn ? &gone : &over;
    }
    if (section == nullptr) continue;
    // A shared alert comes first, because it covers the most shards.
    section->lines.emplace(alert.shard.empty() ? section->lines.begin() : section->lines.end(),
                           subject(alert), std::move(detail));
  }
  std::string text;
  for (const Section& section : sections) text += section.text();
  text += over.text() + gone.text() + shared_over.text();
  if (text.empty()) return {};
  return to_text({{"text", escaped_for_chat(std::format("precog on {}{}", context.agent, text))},
                  {"mrkdwn", false},
                  {"unfurl_links", false},
                  {"unfurl_media", false}});
}

}  // namespace precog::agent
