#pragma once

#include <precog/verdict.h>

#include <deque>
#include <mutex>
#include <set>

#include "common/time.h"
#include "proto/role_tracker.h"
#include "tools/cli/terminal.h"
#include "tools/report/table.h"

namespace precog::cli {

// Puts the worst first, and among equals the nearest fault.
void sort_worst_first(std::vector<Verdict>& verdicts);
report::Table table_of(const std::vector<Verdict>& verdicts,
                       std::size_t longest_name = std::string::npos);

// What `precog watch` shows on a terminal. Most cuts are too brief to be seen in the table, so the
// latest are listed below it, with the changes of role. Thread-safe.
class LiveTable {
 public:
  void record(const Verdict& verdict);
  // At most `rows` lines. An `error`, unless empty, is shown in place of the counts.
  std::vector<Terminal::Line> lines(std::vector<Verdict> verdicts, const std::string& error,
                                    std::size_t rows) const;

 private:
  struct Cut {
    Verdict verdict;
    std::chrono::system_clock::time_point time;
    Instant began;
    std::optional<Instant> ended;
    bool is_role_change = false;
  };

  std::vector<Terminal::Line> cut_lines(std::size_t rows) const;

  mutable std::mutex mutex_;
  std::deque<Cut> cuts_;  // Newest first.
  std::set<std::string> cut_shards_;
  RoleTracker roles_;
};

}  // namespace precog::cli
