#include "tools/cli/live_table.h"

#include <absl/time/time.h>

#include <algorithm>
#include <format>

#include "common/clock.h"
#include "common/printable.h"
#include "common/text.h"
#include "models/assessment.h"
#include "proto/display_state.h"

namespace precog::cli {
namespace {

using Line = Terminal::Line;
using Style = Terminal::Style;

constexpr std::size_t most_cuts = 8;
// One long name must not push every state out of the window.
constexpr std::size_t longest_live_name = 40;

std::string role_of(const Verdict& verdict) {
  const bool unfit = verdict.replica && !verdict.replica->fit;
  return std::format("{}{}", name(verdict.role), unfit ? " (unfit)" : "");
}

std::string clock_text(std::chrono::system_clock::time_point time) {
  return absl::FormatTime("%H:%M:%S", absl::FromChrono(time), absl::LocalTimeZone());
}

Style style_of(const Verdict& verdict) {
  using enum Style;
  return std::array{plain, blue, yellow, cyan, magenta, red}.at(
      index_of(display_state_of(verdict)));
}

std::string counts_of(const std::vector<Verdict>& verdicts) {
  std::array<int, display_state_count> counts{};
  for (const Verdict& verdict : verdicts) ++counts[index_of(display_state_of(verdict))];
  std::string text;
  for (std::size_t i = display_state_count; i-- > 0;) {
    if (counts[i] == 0) continue;
    text += std::format("{}{} {}", text.empty() ? "" : ", ", counts[i], display_state_names[i]);
  }
  return text.empty() ? "no shards" : text;
}

// The header's line is bold, and the rest are plain.
std::vector<Line> lines_of(const report::Table& table) {
  const std::string text = as_text(table);
  std::vector<Line> lines;
  for (const auto line : split(text, '\n')) lines.push_back({std::string{line}});
  lines.front().style = Style::bold;
  return lines;
}

}  // namespace

void sort_worst_first(std::vector<Verdict>& verdicts) {
  std::ranges::sort(verdicts, {}, [](const Verdict& verdict) {
    return std::tuple{display_state_count - index_of(display_state_of(verdict)), verdict.fault_in,
                      std::string_view{verdict.shard}};
  });
}

report::Table table_of(const std::vector<Verdict>& verdicts, std::size_t longest_name) {
  report::Table table{.header = {"SHARD", "ROLE", "STATE", "CAUSE", "EVIDENCE"},
                      .label_columns = 5};
  for (const Verdict& verdict : verdicts) {
    table.rows.push_back({printable(verdict.shard, longest_name), role_of(verdict),
                          headline(verdict), printable(verdict.cause),
                          printable(verdict.evidence)});
  }
  return table;
}

void LiveTable::record(const Verdict& verdict) {
  const std::lock_guard lock{mutex_};
  const auto add = [&](bool is_role_change) {
    cuts_.push_front({verdict, std::chrono::system_clock::now(), clock_now(), {}, is_role_change});
    if (cuts_.size() > most_cuts) cuts_.pop_back();
  };
  if (roles_.observe(verdict)) add(true);
  if (verdict.state == State::cut) {
    if (cut_shards_.insert(verdict.shard).second) add(false);
  } else if (cut_shards_.erase(verdict.shard) > 0) {
    for (Cut& cut : cuts_) {
      if (cut.verdict.shard == verdict.shard && !cut.ended) cut.ended = clock_now();
    }
  }
}

std::vector<Line> LiveTable::lines(std::vector<Verdict> verdicts, const std::string& error,
                                   std::size_t rows) const {
  const auto now = clock_text(std::chrono::system_clock::now());
  std::vector<Line> lines{
      error.empty()
          ? Line{std::format("{}  {}  (q to quit)", now, counts_of(verdicts)), Style::bold}
          : Line{std::format("{}  {}", now, error), Style::red}};
  const auto cuts = cut_lines(rows / 3);

  // Two rows go to the status line and the header.
  const std::size_t room = std::max<std::size_t>(rows - cuts.size(), 3) - 2;
  const std::size_t all = verdicts.size();
  sort_worst_first(verdicts);
  if (all > room) verdicts.resize(room - 1);
  auto table = lines_of(table_of(verdicts, longest_live_name));
  for (std::size_t i = 0; i < verdicts.size(); ++i) table[i + 1].style = style_of(verdicts[i]);
  if (all > room) table.push_back({std::format("and {} more, none worse", all - verdicts.size())});

  lines.append_range(table);
  lines.append_range(cuts);
  return lines;
}

std::vector<Line> LiveTable::cut_lines(std::size_t rows) const {
  report::Table table{.header = {"CUT AT", "LASTED", "SHARD", "WHY"}, .label_columns = 4};
  const std::lock_guard lock{mutex_};
  for (const Cut& cut : cuts_) {
    if (table.rows.size() + 2 >= rows) break;
    const auto lasted = cut.ended.value_or(clock_now()) - cut.began;
    const std::string length = models::describe(lasted) + (cut.ended ? "" : " so far");
    table.rows.push_back({clock_text(cut.time), cut.is_role_change ? "" : length,
                          printable(cut.verdict.shard, longest_live_name),
                          cut.is_role_change ? describe_new_role(cut.verdict.role)
                                             : printable(summary(cut.verdict))});
  }
  if (table.rows.empty()) return {};
  auto lines = lines_of(table);
  lines.insert(lines.begin(), Line{});
  return lines;
}

}  // namespace precog::cli
