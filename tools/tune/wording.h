#pragma once

#include "tools/report/table.h"
#include "tools/tune/tuner.h"

// Results in words and tables, for the terminal and the page alike.
namespace precog::tune {

inline constexpr std::string_view replay_caveat =
    "Replay cannot model how a cut would have changed the load. Where cuts were enforced, one "
    "that averted its fault counts as needless, so record with --shadow.";

// "stall for 300 ms, cut 87 ms before the first call failed"
std::string describe(const Episode& episode);
// "2027-01-02 06:17:57.123 UTC"
std::string time_of(const Episode& episode);

struct NamedScore {
  std::string name;
  const Score& score;
};
report::Table score_table(const std::vector<NamedScore>& scores);
report::Table incident_table(const Score& score);

report::Table held_out_table(const Tuning& tuning);
report::Table parameter_table(const Tuning& tuning);
std::string conclusion(const Tuning& tuning, const Goal& goal);

}  // namespace precog::tune
