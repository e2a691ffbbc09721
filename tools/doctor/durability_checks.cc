#include <algorithm>
#include <format>

#include "common/text.h"
#include "tools/doctor/checks.h"

namespace precog::doctor {
namespace {

using enum Severity;
using models::describe_bytes;
using models::InfoField;

// For a server that has never saved. A replica takes about as long again to load the snapshot.
constexpr double snapshot_bytes_per_second = 100 * megabyte;
constexpr double wanted_backlog_seconds = 60;
constexpr double short_backlog_seconds = 10;

std::string megabytes(double bytes) { return std::format("{:.0f}mb", std::ceil(bytes / megabyte)); }

// How much a replica's buffer may hold at the end of a sync of this length; 0 for no limit.
double buffer_limit(const Facts& facts, double rate, double seconds) {
  // "... slave HARD SOFT SECONDS ..."
  const auto words = split(facts.config->text("client-output-buffer-limit"), ' ');
  auto limit = static_cast<double>(facts.settings.replica_buffer_limit);
  if (limit > 0) {
    limit = std::max(limit, facts.raw_info.find_number("repl_backlog_size").value_or(0));
  }
  for (std::size_t i = 0; i + 3 < words.size(); i += 4) {
    if (words[i] != "slave" && words[i] != "replica") continue;
    const double soft = parse_number<double>(words[i + 2]).value_or(0);
    const double grace = parse_number<double>(words[i + 3]).value_or(0);
    if (soft <= 0 || grace >= seconds) continue;
    limit = limit > 0 ? std::min(limit, soft + rate * grace) : soft + rate * grace;
  }
  return limit;
}

}  // namespace

bool replicates(const Facts& facts) {
  return facts.info.is(InfoField::replicas) || (!facts.info.is(InfoField::is_replica) &&
                                                facts.raw_info.find("repl_backlog_active") == "1");
}

void check_persistence(const Facts& facts, Findings& findings) {
  const NamedValues& info = facts.raw_info;
  const auto add = [&](Severity severity, const char* what) {
    const double unsaved = facts.info.or_zero(InfoField::unsaved_changes);
    findings.push_back(
        {severity,
         std::format("{}. Changes since the last snapshot: {:.0f}.", what, unsaved),
         "The server's log says why: usually a full disk, its permissions, or no memory to fork.",
         {{"unsaved_changes", unsaved}}});
  };
  if (facts.info.is(InfoField::aof_enabled) && info.find("aof_last_write_status") == "err") {
    add(critical, "The AOF cannot be written, so writes fail with MISCONF");
  } else if (facts.info.is(InfoField::aof_enabled) &&
             info.find("aof_last_bgrewrite_status") == "err") {
    add(warning, "The last AOF rewrite failed, so the file goes on growing");
  }
  // The status stays after saving is turned off.
  if (info.text("rdb_last_bgsave_status") != "err" || facts.config->text("save").empty()) return;
  if (facts.config->find("stop-writes-on-bgsave-error") == "no") {
    add(warning, "The last snapshot failed");
  } else {
    add(critical, "The last snapshot failed, so writes fail with MISCONF");
  }
}

void check_replica_link(const Facts& facts, Findings& findings) {
  const models::Info& info = facts.info;
  if (!info.is(InfoField::is_replica) || facts.raw_info.text("master_link_status") == "up") return;
  if (info.is(InfoField::syncing) || info.is(InfoField::loading)) return;
  const double seconds = facts.raw_info.find_number("master_link_down_since_seconds").value_or(-1);
  // A new replica waits a few seconds for its first sync to start.
  const bool was_linked = seconds >= 0;
  findings.push_back(
      {was_linked ? warning : advice,
       was_linked ? std::format("The link to the primary has been down for {:.0f} s, so reads here "
                                "are stale.",
                                seconds)
                  : "This replica has not yet had a sync from its primary.",
       "Check that the primary is up and reachable, and masterauth; the server's log says which.",
       {{"down_seconds", seconds}}});
}

void check_replica_buffer(const Facts& facts, Findings& findings) {
  if (!replicates(facts)) return;
  const double rate = *facts.replicated_bytes_per_second;
  const double seconds =
      2 * std::max(facts.raw_info.find_number("rdb_last_bgsave_time_sec").value_or(0),
                   facts.raw_info.number("used_memory") / snapshot_bytes_per_second);
  const double needed = rate * seconds;
  const double limit = buffer_limit(facts, rate, seconds);
  if (limit <= 0 || needed < limit / 2) return;
  findings.push_back(
      {needed >= limit ? warning : advice,
       std::format("At {} of writes a second, a full sync of about {} queues {} for the replica. "
                   "At {} it is dropped, and starts again.",
                   describe_bytes(rate), models::describe_seconds(seconds), describe_bytes(needed),
                   describe_bytes(limit)),
       std::format("CONFIG SET client-output-buffer-limit \"replica {} 0 0\", if there is memory "
                   "for it.",
                   megabytes(4 * needed)),
       {{"bytes_per_second", rate},
        {"sync_seconds", seconds},
        {"needed_bytes", needed},
        {"limit_bytes", limit}}});
}

void check_backlog(const Facts& facts, Findings& findings) {
  if (!replicates(facts)) return;
  const double rate = *facts.replicated_bytes_per_second;
  const double size = facts.raw_info.number("repl_backlog_size");
  if (rate <= 0 || size >= rate * short_backlog_seconds) return;
  // Failed partial syncs show that the short backlog has already cost a full sync.
  const double misses = facts.raw_info.find_number("sync_partial_err").value_or(0);
  const bool has_cost = misses > facts.info.or_zero(InfoField::replicas);
  findings.push_back(
      {has_cost || size < rate ? warning : advice,
       std::format("At {} of writes a second, the backlog of {} lasts {}. A replica that is away "
                   "for longer needs a full sync, and so a fork.",
                   describe_bytes(rate), describe_bytes(size),
                   models::describe_seconds(size / rate)),
       std::format("CONFIG SET repl-backlog-size {}, for a minute's writes.",
                   megabytes(wanted_backlog_seconds * rate)),
       {{"bytes_per_second", rate},
        {"backlog_bytes", size},
        {"backlog_seconds", size / rate},
        {"failed_partial_syncs", misses}}});
}

}  // namespace precog::doctor
