#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <format>

#include "common/text.h"
#include "tools/doctor/acl_users.h"
#include "tools/doctor/checks.h"

namespace precog::doctor {
namespace {

using enum Severity;
using models::describe;

// A command on a small collection is as quick as any other.
constexpr Duration notable_mean = 1ms;
constexpr double keys_seconds_per_key = 160e-9;

struct Remedy {
  std::string_view names;
  const char* fix;
};

constexpr std::array linear_commands{
    Remedy{"keys", "Use SCAN, or keep the names in a set."},
    Remedy{"smembers sunion sinter sdiff sunionstore sinterstore sdiffstore",
           "Use SSCAN, or split the large sets."},
    Remedy{"hgetall hkeys hvals", "Use HSCAN or HMGET, or split the large hashes."},
    Remedy{"lrange lrem linsert lpos lindex lset ltrim",
           "Work near the list's ends in small ranges, or split it."},
    Remedy{"zrange zrevrange zrangebyscore zrevrangebyscore zrangebylex zremrangebyscore "
           "zremrangebyrank zunion zinter zdiff zunionstore zinterstore zdiffstore",
           "Take small ranges with LIMIT or ZSCAN, or split the large sorted sets."},
    Remedy{"xrange xrevrange", "Give it a COUNT."},
    Remedy{"sort sort_ro", "Sort in the application, or keep a sorted set."},
    Remedy{"del", "Use UNLINK, or CONFIG SET lazyfree-lazy-user-del yes."},
    Remedy{"flushall flushdb", "Add ASYNC, or CONFIG SET lazyfree-lazy-user-flush yes."},
    Remedy{"save", "Use BGSAVE."},
    Remedy{"client|list", "Call it rarely; INFO has the counts."},
};

constexpr std::array event_fixes{
    Remedy{"command", "The slow log names the commands; split the large values that they touch."},
    Remedy{"fast-command",
           "Even O(1) commands were slow, so Redis lacks CPU: look for a CPU quota, steal time or "
           "a busy neighbour."},
    Remedy{"fork", "Split the data among smaller servers, or leave saving to a replica."},
    Remedy{"aof-fsync-always",
           "CONFIG SET appendfsync everysec, if a second's writes may be lost."},
    Remedy{"aof-write-active-child",
           "CONFIG SET no-appendfsync-on-rewrite yes, if a rewrite's worth of writes may be lost."},
    Remedy{"aof-write aof-write-alone aof-write-pending-fsync aof-rename aof-fstat "
           "aof-rewrite-diff-write aof-rewrite-done-fsync rdb-unlink-temp-file",
           "Give Redis a local disk that is faster or less shared."},
    Remedy{"expire-cycle expire-del",
           "Spread the times at which keys expire, and CONFIG SET lazyfree-lazy-expire yes."},
    Remedy{"eviction-cycle eviction-del eviction-lazyfree",
           "CONFIG SET lazyfree-lazy-eviction yes, and lower maxmemory only in small steps."},
    Remedy{"active-defrag-cycle", "Lower active-defrag-cycle-max."},
};

const char* fix_for(std::span<const Remedy> remedies, std::string_view name,
                    const char* otherwise = nullptr) {
  for (const Remedy& remedy : remedies) {
    if (std::ranges::contains(split(remedy.names, ' '), name)) return remedy.fix;
  }
  return otherwise;
}

// "client|list" gives "CLIENT LIST".
std::string display_name(std::string command) {
  std::ranges::replace(command, '|', ' ');
  return absl::AsciiStrToUpper(command);
}

std::string times_text(double count) {
  return count == 1 ? "once" : std::format("{:.0f} times", count);
}

Severity stall_severity(Duration length, const Facts& facts) {
  return length >= facts.deadline ? warning : advice;
}

Finding spike_finding(const std::string& subject, Spikes spikes, const char* fix,
                      const Facts& facts) {
  return {stall_severity(spikes.longest, facts),
          std::format("{} held up every client {} in the last hour, for up to {}; the deadline is "
                      "{}.",
                      subject, times_text(spikes.count), describe(spikes.longest),
                      describe(facts.deadline)),
          fix,
          {{"count", spikes.count}, {"longest_ms", to_milliseconds(spikes.longest)}}};
}

// KEYS is reported even while there are few keys, since it slows as they grow.
bool is_costly(const std::string& command, const Facts& facts) {
  if (fix_for(linear_commands, command) == nullptr || !facts.commands.known()) return false;
  const auto use = facts.commands->find(command);
  return use != facts.commands->end() && use->second.calls > 0 &&
         (command == "keys" || use->second.mean >= notable_mean);
}

auto longest_first(const std::map<std::string, Spikes>& spikes) {
  std::vector<std::pair<std::string, Spikes>> sorted{spikes.begin(), spikes.end()};
  std::ranges::sort(sorted, std::greater{}, [](const auto& named) { return named.second.longest; });
  return sorted;
}

// Protected mode admits only this machine, and so does a bind to loopback.
bool is_exposed(const Facts& facts) {
  if (facts.remote_without_password) return true;
  if (!facts.config.known() || facts.config->find("protected-mode") != "no") return false;
  const auto addresses = split(facts.config->find("bind"), ' ');
  return addresses.empty() || !std::ranges::all_of(addresses, [](std::string_view address) {
           if (address.starts_with('-')) address.remove_prefix(1);
           return address.starts_with("127.") || address == "::1" || address == "localhost";
         });
}

}  // namespace

void check_linear_commands(const Facts& facts, Findings& findings) {
  for (const auto& [command, use] : *facts.commands) {
    if (!is_costly(command, facts)) continue;
    Finding finding{
        advice,
        std::format("{} is O(n) and has run {}, for {:.1f} ms on average.", display_name(command),
                    times_text(use.calls), to_milliseconds(use.mean)),
        fix_for(linear_commands, command),
        {{"calls", use.calls}, {"mean_ms", to_milliseconds(use.mean)}}};
    Duration stall = use.mean;
    if (facts.slow_log.known() && facts.slow_log->contains(command)) {
      const Duration longest = facts.slow_log->at(command).longest;
      finding.summary += std::format(" The slowest of the last hour took {}.", describe(longest));
      finding.figures.emplace_back("longest_ms", to_milliseconds(longest));
      stall = std::max(stall, longest);
    }
    const double keys = facts.info.or_zero(models::InfoField::largest_table);
    if (const Duration next = from_seconds(keys_seconds_per_key * keys);
        command == "keys" && next > std::max(stall, notable_mean)) {
      finding.summary += std::format(" Over today's {:.0f} keys, expect {}.", keys, describe(next));
      finding.figures.emplace_back("expected_ms", to_milliseconds(next));
      stall = next;
    }
    finding.severity = stall_severity(stall, facts);
    findings.push_back(std::move(finding));
  }
}

void check_slow_log(const Facts& facts, Findings& findings) {
  for (const auto& [command, spikes] : longest_first(*facts.slow_log)) {
    if (is_costly(command, facts)) continue;  // check_linear_commands reports it.
    const char* fix = fix_for(linear_commands, command,
                              "See its arguments with SLOWLOG GET, and split the script or the "
                              "value. If there is little to split, Redis lacked CPU.");
    findings.push_back(
        spike_finding(command.empty() ? "A command" : display_name(command), spikes, fix, facts));
  }
  if (facts.config.known() && facts.config->find("slowlog-log-slower-than").starts_with('-')) {
    throw MissingFact{"the slow log is off"};
  }
}

void check_latency_events(const Facts& facts, Findings& findings) {
  for (const auto& [event, spikes] : longest_first(*facts.latency)) {
    // The slow log reports the same stalls, and names the commands.
    if (event == "command" && facts.slow_log.known() && !facts.slow_log->empty()) continue;
    findings.push_back(spike_finding(std::format("The event \"{}\"", event), spikes,
                                     fix_for(event_fixes, event, "LATENCY DOCTOR says more."),
                                     facts));
  }
  if (!facts.latency->empty()) return;
  if (facts.config->number("latency-monitor-threshold") == 0) {
    throw MissingFact{"the latency monitor is off"};
  }
}

void check_latency_monitor(const Facts& facts, Findings& findings) {
  const double threshold = facts.config->number("latency-monitor-threshold");
  if (threshold > 0 && threshold <= to_milliseconds(facts.deadline)) return;
  findings.push_back(
      {advice,
       threshold > 0
           ? std::format("The latency monitor records only stalls of {:.0f} ms or more, and the "
                         "deadline is {}.",
                         threshold, describe(facts.deadline))
           : "The latency monitor is off (threshold 0), so stalls from forks, the disk and expiry "
             "leave no record.",
       std::format("CONFIG SET latency-monitor-threshold {:.0f}",
                   std::min(10.0, to_milliseconds(facts.deadline))),
       {{"threshold_ms", threshold}}});
}

void check_dangerous_commands(const Facts& facts, Findings& findings) {
  std::vector<std::string> others;
  for (const User& user : *facts.users) {
    if (user.dangerous_commands.empty()) continue;
    if (user.name != "default" && user.needs_password) {
      others.push_back(user.name);
      continue;
    }
    const bool exposed = !user.needs_password && is_exposed(facts);
    const char* who = user.needs_password ? ""
                      : exposed           ? ", which needs no password and is open to the network,"
                                          : ", which needs no password,";
    findings.push_back(
        {exposed ? warning : advice,
         std::format("The user \"{}\"{} may run {}.", user.name, who,
                     absl::StrJoin(user.dangerous_commands, ", ")),
         std::format("Make a user for administration and replication first. Then {}take these "
                     "away with the ACL rules -@dangerous +info.",
                     user.needs_password ? "" : "give this one a password, and "),
         {{"commands", static_cast<double>(user.dangerous_commands.size())}}});
  }
  // One such user is expected: the administrator.
  if (others.size() > 1) {
    findings.push_back({advice,
                        std::format("{} named users may run commands such as FLUSHALL or KEYS: {}.",
                                    others.size(), absl::StrJoin(others, ", ")),
                        "Add the ACL rules -@dangerous +info to those that applications use.",
                        {{"users", static_cast<double>(others.size())}}});
  }
  if (facts.users_left_out) {
    throw MissingFact{std::format("only {} of the users were looked at", most_users)};
  }
}

}  // namespace precog::doctor
