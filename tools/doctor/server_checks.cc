#include <algorithm>
#include <format>

#include "common/printable.h"
#include "common/text.h"
#include "tools/doctor/checks.h"

namespace precog::doctor {
namespace {

using enum Severity;
using models::describe_bytes;
using models::Eviction;
using models::InfoField;

// Redis refuses the write that would pass maxmemory, so a full server hovers just under it.
constexpr double full = 0.99;
// Any process wastes this much, so less is not reported, whatever the ratio.
constexpr double least_waste = 64 * megabyte;
constexpr double wasteful_ratio = 1.5;
constexpr double encoding_factor = 16;

constexpr std::array encoding_settings{
    Encoding{"hash-max-listpack-entries", "hash-max-ziplist-entries", 512},
    Encoding{"hash-max-listpack-value", "hash-max-ziplist-value", 64},
    Encoding{"zset-max-listpack-entries", "zset-max-ziplist-entries", 128},
    Encoding{"zset-max-listpack-value", "zset-max-ziplist-value", 64},
    Encoding{"set-max-intset-entries", "", 512},
    Encoding{"set-max-listpack-entries", "", 128},
    Encoding{"set-max-listpack-value", "", 64},
};

bool has_policy(const Facts& facts, Eviction policy) {
  return facts.info[InfoField::eviction] == static_cast<int>(policy);
}

}  // namespace

std::span<const Encoding> encodings() { return encoding_settings; }

std::optional<models::ResourceUsage> measure_usage(std::string_view cause, const Facts& facts) {
  models::ServerReadings readings{
      .info = facts.info, .settings = facts.settings, .deadline = facts.deadline};
  if (facts.host.known()) readings.update(facts.host->room);
  return models::measure(cause, readings);
}

void check_eviction(const Facts& facts, Findings& findings) {
  if (facts.info.is(InfoField::is_replica)) return;  // It follows its primary's evictions.
  const double limit = facts.raw_info.number("maxmemory");
  const double used = facts.raw_info.number("used_memory");
  const auto policy = escaped(facts.raw_info.text("maxmemory_policy").substr(0, 32));
  const double keys = facts.info.or_zero(InfoField::keys);
  const double expiring = facts.info.or_zero(InfoField::expiring_keys);
  const auto add = [&](Severity severity, std::string summary, const char* fix) {
    findings.push_back({severity,
                        std::move(summary),
                        fix,
                        {{"used_bytes", used},
                         {"maxmemory_bytes", limit},
                         {"keys", keys},
                         {"expiring_keys", expiring}}});
  };
  const bool needs_ttl = has_policy(facts, Eviction::expiring_keys);
  const auto unevictable = measure_usage("memory", facts);
  if (limit <= 0) {
    add(advice,
        std::format("There is no maxmemory, so {}Redis may grow from today's {} until the kernel "
                    "kills it.",
                    has_policy(facts, Eviction::none) ? "" : policy + " never evicts and ",
                    describe_bytes(used)),
        "Set maxmemory, leaving room for a fork. For a cache, use maxmemory-policy allkeys-lru.");
  } else if (unevictable && unevictable->level >= nearly_full * limit) {
    const bool is_full = unevictable->level >= full * limit;
    add(is_full ? critical : warning,
        std::format("{} of a maxmemory of {} cannot be evicted under {}, so writes {}.",
                    describe_bytes(unevictable->level), describe_bytes(limit), policy,
                    is_full ? "are failing with OOM, or are about to" : "will soon fail with OOM"),
        "Raise maxmemory or delete data. For a cache, CONFIG SET maxmemory-policy allkeys-lru.");
  } else if (needs_ttl && used >= limit / 2 && expiring < (1 - nearly_full) * keys) {
    add(advice,
        std::format("{} evicts only keys with a TTL, and {:.0f} of {:.0f} keys have one. Memory is "
                    "{:.0f}% full.",
                    policy, expiring, keys, 100 * used / limit),
        "Give keys a TTL, or CONFIG SET maxmemory-policy allkeys-lru if all of them may be lost.");
  }
}

void check_fragmentation(const Facts& facts, Findings& findings) {
  const NamedValues& info = facts.raw_info;
  const double used = std::max(info.number("used_memory"), 1.0);
  const double rss = info.number("used_memory_rss");
  const double waste = rss - used;
  if (waste < least_waste || rss < wasteful_ratio * used) return;
  const auto holes = info.find_number("allocator_frag_bytes");
  const char* fix = "CONFIG SET activedefrag yes";
  if (!info.find("mem_allocator").starts_with("jemalloc")) {
    fix = "Fail over and restart it; only a build with jemalloc can defragment.";
  } else if (holes && *holes < waste / 2) {
    fix = "Most of it is free pages that the allocator keeps; MEMORY PURGE returns them.";
  } else if (facts.config.known() && facts.config->find("activedefrag") == "yes") {
    fix = "Lower active-defrag-ignore-bytes, or raise active-defrag-cycle-max.";
  }
  findings.push_back(
      {waste >= 1024 * megabyte ? warning : advice,
       std::format("The process holds {} for {} of data: a ratio of {:.1f}, and {} wasted.",
                   describe_bytes(rss), describe_bytes(used), rss / used, describe_bytes(waste)),
       fix,
       {{"rss_bytes", rss}, {"used_bytes", used}, {"wasted_bytes", waste}}});
}

void check_encodings(const Facts& facts, Findings& findings) {
  bool any_known = false;
  for (const Encoding& encoding : encodings()) {
    const auto name =
        facts.config->find_number(encoding.setting) ? encoding.setting : encoding.former_name;
    const auto value = facts.config->find_number(name);
    if (!value) continue;
    any_known = true;
    const bool high = *value > encoding_factor * encoding.usual;
    if (!high && *value >= encoding.usual / encoding_factor) continue;
    findings.push_back(
        {advice,
         std::format("{} is {:.0f}, where {:.0f} is usual. {}", name, *value, encoding.usual,
                     high ? "A compact value is searched or moved whole on each change, so large "
                            "ones are slow."
                          : "Small values then take several times the memory."),
         std::format("CONFIG SET {} {:.0f}", name, encoding.usual),
         {{"value", *value}, {"usual", encoding.usual}}});
  }
  if (!any_known) throw MissingFact{"CONFIG GET gives none of the thresholds"};
}

void check_connections(const Facts& facts, Findings& findings) {
  const auto usage = measure_usage("connections", facts);
  if (!usage) throw MissingFact{"INFO gives no connected_clients or no maxclients"};
  const double rejected = facts.raw_info.find_number("rejected_connections").value_or(0);
  const bool near = usage->level >= nearly_full * usage->limit;
  if (!near && rejected <= 0) return;
  const Severity if_near = usage->level >= usage->limit ? critical : warning;
  findings.push_back(
      {near ? if_near : advice,
       std::format("{:.0f} of {:.0f} connections (maxclients) are in use, and {:.0f} have been "
                   "turned away since the counters were reset.",
                   usage->level, usage->limit, rejected),
       "Look for a leak or oversized pools, or raise maxclients and the file limit with it.",
       {{"connections", usage->level}, {"maxclients", usage->limit}, {"rejected", rejected}}});
}

}  // namespace precog::doctor
