#pragma once

#include <precog/verdict.h>

#include <map>
#include <optional>

#include "common/time.h"

namespace precog::agent {

// One upstream's latest verdict on a shard.
struct UpstreamReport {
  struct Loss {
    Instant at;
    bool ended = false;  // Or else its stream is only silent, and may resume.
  };

  Verdict verdict;
  std::string sent_as;  // Its `shard`, before any local names were dropped.
  Instant lapses_at = Instant::max();
  bool is_substitute = false;  // Made by a relay that has lost the shard's agent.
  std::optional<Loss> loss;
};

// Whether the agent behind the verdict found that the shard answers.
inline bool says_shard_is_up(const Verdict& verdict) {
  return verdict.state != State::blind && !verdict.scopes.has(Scope::reads);
}

// All the upstreams' reports on one shard, and the choice among them.
class ShardReports {
 public:
  // A verdict is assumed to arrive by its slowest path within this long.
  static constexpr Duration longest_path_delay = max_lease;

  std::map<std::string, UpstreamReport> by_upstream;

  // The newest report from each connected agent that watches the shard, the best first. An agent's
  // reports never go backwards, whichever path brings them.
  std::vector<const UpstreamReport*> choose(Instant now);
  // These two are null if there is none.
  const UpstreamReport* best_substitute(Instant now) const;
  const UpstreamReport* last_lost() const;
  // When choose() must be called again, though no report has changed.
  Instant next_change() const;

  // That upstream's stream has ended, and its next stream may be behind.
  void unfollow(const std::string& upstream);
  // Whether both describe the same shard. Two reports from one upstream never do.
  bool belongs_with(const ShardReports& other) const;
  void absorb(ShardReports& other);

 private:
  // The newest of one agent's verdicts that has been chosen, and the upstream that brought it.
  struct Cursor {
    std::string source;
    std::pair<std::uint64_t, std::uint64_t> position;  // Epoch and sequence.
    std::optional<std::string> upstream;
    Instant lapses_at = Instant::max();
    Instant forget_at = Instant::max();
  };

  Cursor* find_cursor(const Verdict& verdict);
  const UpstreamReport* advance(Cursor& cursor, Instant now);

  std::vector<Cursor> cursors_;
};

}  // namespace precog::agent
