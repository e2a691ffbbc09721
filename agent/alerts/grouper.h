#pragma once

#include <precog/verdict.h>

#include <map>
#include <vector>

#include "agent/alerts/alert.h"

namespace precog::agent {

// Turns verdicts into few alerts. An alert stays for the hold time after its level has ended. A
// shard has at most one, for its worst level within that time, so a flapping shard has one alert
// and even the briefest cut has one.
class Grouper {
 public:
  // For each level. Further shards of that level share one alert.
  static constexpr std::size_t most_individual_alerts = 20;
  // A blind shard alerts only after this long, which outlasts an agent's restart or a password
  // rotation.
  static constexpr Duration blind_grace_period = 1min;
  // A level that returns within this long of its alert's end doubles the hold, up to a limit.
  static constexpr Duration relapse_window = 15min;
  static constexpr int most_doublings = 3;

  explicit Grouper(Duration hold) : hold_{hold} {}

  void observe(Instant now, const Verdict& verdict);
  void withdraw(Instant now, const std::string& shard);

  // The alerts that have ended since the last call, and then all that are firing.
  std::vector<Alert> advance(Instant now);

  std::size_t shards_remembered() const { return shards_.size(); }

 private:
  // When a shard last had one level, and its verdict at that time.
  struct Episode {
    Instant until;
    bool is_new = true;  // It counts until advance() has seen it, however late that is.
    std::string cause;
    std::string description;
  };

  struct ShardHistory {
    std::string cluster;
    Level level = Level::ok;
    Instant since;
    Duration longest_brief{};  // The age at which a cut stops being brief.
    bool withdrawn = false;
    std::map<Level, Episode> episodes;

    Level alerted = Level::ok;
    Instant alerted_at;
    bool has_own_alert = false;

    // For each level, how often and how long the shard has had it during the alert.
    std::array<int, level_count> times{};
    std::array<Duration, level_count> time_spent{};

    Level lowered_from = Level::ok;
    Instant lowered_at;
    int doublings = 0;
  };

  static void escalate_brief_cut(Instant now, ShardHistory& record);
  static void set_level(Instant now, ShardHistory& record, Level level);
  Level due_level(Instant now, ShardHistory& record) const;
  void change_alert(Instant now, const std::string& shard, ShardHistory& record, Level level,
                    std::vector<Alert>& ended);
  static Alert alert_for(Instant now, const std::string& shard, const ShardHistory& record);
  void update_shared_alert(Instant now, Level level, const std::vector<const std::string*>& members,
                           std::vector<Alert>& alerts);

  Duration hold_;
  std::map<std::string, ShardHistory> shards_;
  std::array<std::size_t, level_count> own_alert_counts_{};
  std::array<std::optional<Alert>, level_count> shared_alerts_;
};

}  // namespace precog::agent
