#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/time.h"
#include "proto/update.h"

namespace precog {

// A subscriber's latest verdict for each shard that its stream reports or that it asked for. Time
// is passed in, and each call that changes the table returns the new verdicts.
class VerdictTable {
 public:
  // The updates that follow are another stream's, which asked for `names`, or for all if empty.
  void change_stream(const std::vector<std::string>& names);
  std::vector<Verdict> apply(const Update& update, Instant now);
  // Also applies the deferred verdicts, once they have waited long enough.
  std::vector<Verdict> lapse_leases(Instant now);
  std::vector<Verdict> lose_agent();

  Instant next_lapse() const;  // Instant::max() if nothing will lapse.
  std::optional<Verdict> find(std::string_view name) const;
  std::vector<Verdict> all() const;

 private:
  struct Entry {
    Verdict verdict;
    bool live = false;       // Whether it came from an agent, and has not turned blind here.
    bool inherited = false;  // Whether it came by an earlier stream, which may have been ahead.
    Instant lapses_at;       // Of a cut.
  };

  // A verdict that seems older than the one held. It may come from an agent that restarted with its
  // clock set back, so it is applied if no newer one follows within the longest lease.
  struct Deferred {
    Verdict verdict;
    Instant received_at;
    Instant until;
  };

  bool accept(const Verdict& verdict, Instant now, std::vector<Verdict>& dropped);
  void release(const std::string& name, std::vector<Verdict>& dropped);
  Verdict remove(const std::string& shard);
  bool knows(const std::string& name) const;
  const Verdict& go_blind(Entry& entry, Verdict blind);

  std::set<std::string> requested_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, std::string, std::less<>> shard_by_alias_;
  std::set<std::pair<Instant, std::string>> leases_;
  std::map<std::string, Deferred> deferred_;
};

}  // namespace precog
