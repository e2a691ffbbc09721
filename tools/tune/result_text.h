#pragma once

#include "tools/report/table.h"
#include "tools/tune/tuner.h"

// The results of replay and tuning as sentences and tables, for both the terminal and the HTML
// page.
namespace precog::tune {

inline constexpr std::string_view replay_caveat =
    "Replay cannot model how a cut would have changed the load. Where cuts were enforced, one "
    "that averted its fault counts as needless, so record with --shadow.";

// "incident (stall) for 300 ms, cut 87 ms before the first call failed"
std::string describe(const ReplayEvent& event);
// "2027-01-02 06:17:57.123 UTC"
std::string time_of(const ReplayEvent& event);

struct NamedScore {
  std::string name;
  const Score& score;
};
report::Table score_table(const std::vector<NamedScore>& scores);
report::Table incident_table(const Score& score);

report::Table held_out_table(const TuningResult& tuning);
report::Table parameter_table(const TuningResult& tuning);
std::string conclusion(const TuningResult& tuning, const TuningGoal& goal);

}  // namespace precog::tune
