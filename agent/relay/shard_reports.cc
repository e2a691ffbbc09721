#include "agent/relay/shard_reports.h"

#include <algorithm>
#include <tuple>

#include "agent/relay/shard_names.h"

namespace precog::agent {
namespace {

bool is_firsthand(const UpstreamReport& report) { return !report.loss && !report.is_substitute; }
auto position(const UpstreamReport& report) {
  return std::pair{report.verdict.epoch, report.verdict.sequence};
}

}  // namespace

std::vector<const UpstreamReport*> ShardReports::choose(Instant now) {
  std::erase_if(cursors_, [&](const Cursor& cursor) { return now >= cursor.forget_at; });
  for (const auto& [upstream, report] : by_upstream) {
    if (!is_firsthand(report) || find_cursor(report.verdict) != nullptr) continue;
    cursors_.push_back({.source = report.verdict.source, .position = position(report)});
  }
  std::vector<const UpstreamReport*> chosen;
  for (Cursor& cursor : cursors_) {
    if (const UpstreamReport* report = advance(cursor, now)) chosen.push_back(report);
  }
  // Prefer an agent that is not blind; then this agent; then, so that all relays agree, the one
  // started last.
  std::ranges::sort(chosen, std::greater{}, [&](const UpstreamReport* report) {
    const Verdict& verdict = report->verdict;
    const bool is_informed = verdict.state != State::blind && now < report->lapses_at;
    return std::tuple{is_informed, verdict.source.empty(), verdict.epoch};
  });
  return chosen;
}

const UpstreamReport* ShardReports::best_substitute(Instant now) const {
  // A shard that any relay can reach is not dead.
  const auto rank = [&](const UpstreamReport& report) {
    return std::tuple{now >= report.lapses_at, report.verdict.state == State::cut,
                      report.verdict.via.size()};
  };
  const UpstreamReport* best = nullptr;
  for (const auto& [upstream, report] : by_upstream) {
    if (report.is_substitute && !report.loss && (best == nullptr || rank(report) < rank(*best)))
      best = &report;
  }
  return best;
}

const UpstreamReport* ShardReports::last_lost() const {
  const UpstreamReport* last = nullptr;
  for (const auto& [upstream, report] : by_upstream) {
    if (report.loss && (last == nullptr || report.loss->at > last->loss->at)) last = &report;
  }
  return last;
}

Instant ShardReports::next_change() const {
  Instant next = Instant::max();
  for (const Cursor& cursor : cursors_) next = std::min(next, cursor.forget_at);
  return next;
}

void ShardReports::unfollow(const std::string& upstream) {
  for (Cursor& cursor : cursors_) {
    if (cursor.upstream == upstream) cursor.upstream.reset();
  }
}

bool ShardReports::belongs_with(const ShardReports& other) const {
  bool linked = false;
  for (const auto& [upstream, report] : by_upstream) {
    if (other.by_upstream.contains(upstream)) return false;
    for (const auto& [other_upstream, other_report] : other.by_upstream)
      linked = linked || same_shard(report.verdict, other_report.verdict);
  }
  return linked;
}

void ShardReports::absorb(ShardReports& other) {
  by_upstream.merge(other.by_upstream);
  for (const Cursor& theirs : other.cursors_) {
    Cursor* ours = find_cursor({.epoch = theirs.position.first, .source = theirs.source});
    if (ours == nullptr) {
      cursors_.push_back(theirs);
    } else if (theirs.position > ours->position) {
      *ours = theirs;
    }
  }
  other.cursors_.clear();
}

// An agent is identified by its epoch, which is the same at all its addresses, or else by its
// address, which is the same after a restart.
ShardReports::Cursor* ShardReports::find_cursor(const Verdict& verdict) {
  auto cursor =
      std::ranges::find(cursors_, verdict.epoch, [](const Cursor& m) { return m.position.first; });
  if (cursor == cursors_.end())
    cursor = std::ranges::find(cursors_, verdict.source, &Cursor::source);
  return cursor == cursors_.end() ? nullptr : &*cursor;
}

const UpstreamReport* ShardReports::advance(Cursor& cursor, Instant now) {
  const auto is_candidate = [&](const UpstreamReport& report) {
    return is_firsthand(report) && find_cursor(report.verdict) == &cursor;
  };
  // A stream delivers in order, so the one being followed is kept until another is ahead of it.
  auto best = cursor.upstream ? by_upstream.find(*cursor.upstream) : by_upstream.end();
  if (best != by_upstream.end() && !is_candidate(best->second)) best = by_upstream.end();
  for (auto other = by_upstream.begin(); other != by_upstream.end(); ++other) {
    if (!is_candidate(other->second)) continue;
    const auto theirs = position(other->second);
    if (best == by_upstream.end() ? theirs >= cursor.position : theirs > position(best->second))
      best = other;
  }
  if (best == by_upstream.end()) {
    cursor.forget_at = std::min(cursor.forget_at, now + longest_path_delay);
    return nullptr;
  }
  auto& [upstream, report] = *best;
  // The same cut, arriving by a slower path, must not extend the lease.
  if (report.verdict.state == State::cut && cursor.upstream != upstream &&
      position(report) == cursor.position) {
    report.lapses_at = std::min(report.lapses_at, cursor.lapses_at);
  }
  cursor = {report.verdict.source, position(report), upstream, report.lapses_at};
  return &report;
}

}  // namespace precog::agent
