#pragma once

#include <map>
#include <vector>

#include "agent/alerts/alert.h"

namespace precog::agent {

// Turns verdicts into few alerts. A shard has at most one, for the worst standing that it has had
// within the hold, so that one which flaps has one alert and the briefest cut has its own.
class Grouper {
 public:
  // Of each standing. The shards past these share one alert.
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
  // When a shard last had one standing, and what was said of it then.
  struct Spell {
    Instant until;
    bool is_new = true;  // It counts until advance() has seen it, however late that is.
    std::string cause;
    std::string description;
  };

  struct Trouble {
    std::string cluster;
    Standing standing = Standing::ok;
    Instant since;
    bool withdrawn = false;
    std::map<Standing, Spell> spells;

    Standing alerted = Standing::ok;
    Instant alerted_at;
    bool named = false;  // Whether it has an alert of its own.

    // While it is alerted, by standing.
    std::array<int, standing_count> times{};
    std::array<Duration, standing_count> time_spent{};

    Standing eased_from = Standing::ok;
    Instant eased_at;
    int doublings = 0;
  };

  static void move(Instant now, Trouble& trouble, Standing standing);
  Standing due_standing(Instant now, Trouble& trouble) const;
  void realert(Instant now, const std::string& shard, Trouble& trouble, Standing standing,
               std::vector<Alert>& ended);
  static Alert alert_for(Instant now, const std::string& shard, const Trouble& trouble);
  void follow_crowd(Instant now, Standing standing, const std::vector<const std::string*>& members,
                    std::vector<Alert>& alerts);

  Duration hold_;
  std::map<std::string, Trouble> troubles_;
  std::array<std::size_t, standing_count> named_{};
  std::array<std::optional<Alert>, standing_count> crowds_;
};

}  // namespace precog::agent
