#pragma once

#include <precog/verdict.h>

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

// What a subscriber believes. Time is passed in, and each change returns the verdicts that it made.
class VerdictTable {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // Whether it was news, and not a repeat or an older verdict than the one held.
  bool accept(const Verdict& verdict, Instant now);
  std::vector<Verdict> lapse_leases(Instant now);
  std::vector<Verdict> lose_agent();
  Verdict mark_unknown(const std::string& shard);

  std::optional<Instant> next_lapse() const;
  std::optional<Verdict> find(std::string_view name) const;
  std::vector<Verdict> all() const;

 private:
  struct Entry {
    Verdict verdict;
    bool live = false;  // Whether an agent still stands behind it.
    Instant lapses_at;  // Of a cut.
  };

  const Verdict& go_blind(Entry& entry, const char* cause, const char* evidence);

  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, std::string, std::less<>> shard_by_alias_;
  std::set<std::pair<Instant, std::string>> leases_;
};

}  // namespace precog
