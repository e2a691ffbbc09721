#pragma once

#include <precog/verdict.h>

#include <map>
#include <optional>

#include "common/clock.h"

namespace precog::agent {

// What one upstream last said of a shard.
struct UpstreamReport {
  struct Loss {
    Instant at;
    bool ended = false;  // Or else its stream is only silent, and may speak again.
  };

  Verdict verdict;
  std::string sent_as;  // Its `shard`, before any local names were dropped.
  Instant lapses_at = Instant::max();
  bool stand_in = false;  // Made by a relay that has lost the shard's agent.
  std::optional<Loss> loss;
};

// All the claims on one shard, and the choice among them.
class ShardReports {
 public:
  // After this long, no path is taken to be still behind a verdict that has gone.
  static constexpr Duration memory = max_lease;

  std::map<std::string, UpstreamReport> claims;  // By upstream.

  // The newest word of each agent that judges the shard and is still heard, the best first. An
  // agent's word never goes backwards, whichever path brings it.
  std::vector<const UpstreamReport*> choose(Instant now);
  // These two are null if there is none.
  const UpstreamReport* best_stand_in(Instant now) const;
  const UpstreamReport* last_lost() const;
  // When choose() must be called again, though no claim has changed.
  Instant next_change() const;

  // That upstream's stream is over, and its next may be behind.
  void unfollow(const std::string& upstream);
  // Whether they are of one shard. Two shards of one upstream never are.
  bool belongs_with(const ShardReports& other) const;
  void absorb(ShardReports& other);

 private:
  // How far one agent has been followed.
  struct Mark {
    std::string source;
    std::pair<std::uint64_t, std::uint64_t> order;  // Epoch and sequence.
    std::optional<std::string> upstream;
    Instant lapses_at = Instant::max();
    Instant forget_at = Instant::max();
  };

  Mark* find_mark(const Verdict& verdict);
  const UpstreamReport* advance(Mark& mark, Instant now);

  std::vector<Mark> marks_;
};

}  // namespace precog::agent
