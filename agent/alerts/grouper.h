#pragma once

#include <precog/verdict.h>

#include <map>
#include <vector>

#include "agent/alerts/alert.h"

namespace precog::agent {

// Turns verdicts into few alerts. A shard has at most one, for the worst level that it has had
// within the hold, so that one which flaps has one alert and the briefest cut has its own.
class Grouper {
 public:
  // Of each level. The shards past these share one alert.
  static constexpr std::size_t most_named = 20;
  // Restarts of agents and rotations of passwords are over sooner.
  static constexpr Duration blind_patience = 1min;
  // Trouble that returns within this long of its alert's end doubles the hold, up to a limit.
  static constexpr Duration relapse_window = 15min;
  static constexpr int most_doublings = 3;

  explicit Grouper(Duration hold) : hold_{hold} {}

  void observe(Instant now, const Verdict& verdict);
  void withdraw(Instant now, const std::string& shard);

  // The alerts that have ended since the last call, and then all that are firing.
  std::vector<Alert> advance(Instant now);

  std::size_t shards_remembered() const { return troubles_.size(); }

 private:
  // When a shard last had one level, and what was said of it then.
  struct Spell {
    Instant until;
    bool is_new = true;  // It counts until advance() has seen it, however late that is.
    std::string cause;
    std::string description;
  };

  struct Trouble {
    std::string cluster;
    Level level = Level::ok;
    Instant since;
    Duration brief_until{};  // The age at which a cut stops being brief.
    bool withdrawn = false;
    std::map<Level, Spell> spells;

    Level alerted = Level::ok;
    Instant alerted_at;
    bool named = false;  // Whether it has an alert of its own.

    // While it is alerted, by level.
    std::array<int, level_count> times{};
    std::array<Duration, level_count> time_spent{};

    Level eased_from = Level::ok;
    Instant eased_at;
    int doublings = 0;
  };

  static void ripen(Instant now, Trouble& trouble);
  static void move(Instant now, Trouble& trouble, Level level);
  Level due_level(Instant now, Trouble& trouble) const;
  void realert(Instant now, const std::string& shard, Trouble& trouble, Level level,
               std::vector<Alert>& ended);
  static Alert alert_for(Instant now, const std::string& shard, const Trouble& trouble);
  void follow_crowd(Instant now, Level level, const std::vector<const std::string*>& members,
                    std::vector<Alert>& alerts);

  Duration hold_;
  std::map<std::string, Trouble> troubles_;
  std::array<std::size_t, level_count> named_{};
  std::array<std::optional<Alert>, level_count> crowds_;
};

}  // namespace precog::agent
