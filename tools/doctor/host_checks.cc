#include <algorithm>
#include <bit>
#include <format>

#include "tools/doctor/checks.h"

namespace precog::doctor {
namespace {

using enum Severity;
using models::describe_bytes;
using models::InfoField;

constexpr double files_kept_by_redis = 32;
constexpr double default_maxclients = 10'000;
// Network interrupts a second. The first limit applies to a server that is pinned, and the second
// to any.
constexpr double some_interrupts = 100;
constexpr double many_interrupts = 5000;

bool forks(const Facts& facts) {
  const bool may_save =
      facts.config.known() ? !facts.settings.save_rules.empty() : facts.info.is(InfoField::forks);
  return may_save || facts.info.is(InfoField::aof_enabled) || replicates(facts);
}

// Whether the limit looks chosen by a person or a distribution, and not raised by Redis itself.
bool is_round(double limit) {
  const auto whole = static_cast<std::uint64_t>(std::max(limit, 1.0));
  return std::has_single_bit(whole) || whole % 100 == 0;
}

}  // namespace

void check_fork_headroom(const Facts& facts, Findings& findings) {
  const HostFacts& host = *facts.host;
  if (!host.room.memory_free) {
    throw MissingFact{"cannot read the server's cgroup or /proc/meminfo"};
  }
  const auto free = static_cast<double>(*host.room.memory_free);
  const double rss = facts.raw_info.number("used_memory_rss");
  const double copied = facts.info.or_zero(InfoField::last_copy_on_write);
  const double growth =
      facts.info.or_zero(InfoField::max_memory) - facts.info.or_zero(InfoField::used_memory);
  const auto add = [&](Severity severity, std::string summary, const char* fix) {
    findings.push_back({severity,
                        std::move(summary),
                        fix,
                        {{"free_bytes", free},
                         {"rss_bytes", rss},
                         {"last_copy_on_write_bytes", copied},
                         {"servers", host.servers},
                         {"servers_rss_bytes", host.servers_rss}}});
  };
  const char* more_memory = "Add memory, lower maxmemory, or leave saving to a replica.";
  const auto usage = measure_usage("host_memory", facts);
  if (usage && usage->level >= nearly_full * usage->limit) {
    add(usage->level >= usage->limit ? critical : warning,
        std::format("With a fork like the last and any table doubling, Redis needs {} of the {} "
                    "that its host or cgroup can give it.",
                    describe_bytes(usage->level), describe_bytes(usage->limit)),
        more_memory);
  } else if (forks(facts) && rss > free) {
    // Until a fork has been measured, assume that it copies everything.
    add(copied > 0 && copied < free / 2 ? advice : warning,
        std::format("A fork under heavy writes can copy all {} of this server, and {} is free. {}",
                    describe_bytes(rss), describe_bytes(free),
                    copied > 0 ? "The last copied " + describe_bytes(copied) + "."
                               : "None has been measured yet."),
        more_memory);
  } else if (forks(facts) && host.servers > 1 && host.servers_rss > *host.available) {
    add(host.servers_rss > 2 * *host.available ? warning : advice,
        std::format("The {} servers on this host hold {}, and {} is free: too little if they fork "
                    "together under heavy writes.",
                    host.servers, describe_bytes(host.servers_rss),
                    describe_bytes(*host.available)),
        "Have them save and sync one at a time, or add memory.");
  }
  if (growth > free && growth > megabyte) {
    add(warning,
        std::format(
            "maxmemory lets Redis grow by {}, and only {} is free, so the kernel would kill "
            "it first.",
            describe_bytes(growth), describe_bytes(free)),
        "Lower maxmemory, or add memory.");
  }
}

void check_swap(const Facts& facts, Findings& findings) {
  // A little swap is harmless: it holds pages that only start-up used.
  const double swapped = *facts.host->swapped;
  if (swapped < 16 * megabyte) return;
  findings.push_back({warning,
                      std::format("{} of the server is in swap, and every client waits whenever a "
                                  "page of it is needed.",
                                  describe_bytes(swapped)),
                      "Add memory or lower maxmemory, and sysctl vm.swappiness=1.",
                      {{"swapped_bytes", swapped}}});
}

void check_file_limit(const Facts& facts, Findings& findings) {
  const double files = *facts.host->file_limit;
  const double clients = facts.raw_info.number("maxclients");
  const double needed = clients + files_kept_by_redis;
  const bool lowered = files == needed && clients < default_maxclients && is_round(files);
  if (files >= needed && !lowered) return;
  const bool crowded = facts.info.or_zero(InfoField::clients) >= clients / 2;
  findings.push_back(
      {!lowered || crowded ? warning : advice,
       lowered ? std::format("maxclients is {:.0f}: Redis seems to have lowered it to fit a limit "
                             "of {:.0f} open files.",
                             clients, files)
               : std::format("maxclients is {:.0f}, but the process may open only {:.0f} files, so "
                             "connections and saves will fail before that.",
                             clients, files),
       std::format("Raise the limit to {:.0f} or more (LimitNOFILE= under systemd), and restart.",
                   std::max(clients, default_maxclients) + files_kept_by_redis),
       {{"maxclients", clients}, {"file_limit", files}}});
}

void check_huge_pages(const Facts& facts, Findings& findings) {
  if (!*facts.host->huge_pages) return;
  const double rss = facts.info.or_zero(InfoField::rss);
  findings.push_back(
      {forks(facts) ? warning : advice,
       std::format("Transparent huge pages are set to always, for this server's {} too. After a "
                   "fork, one write can then copy 2 MB in place of 4 KB.",
                   describe_bytes(rss)),
       "echo madvise > /sys/kernel/mm/transparent_hugepage/enabled, and restart Redis.",
       {{"rss_bytes", rss}}});
}

void check_overcommit(const Facts& facts, Findings& findings) {
  const HostFacts& host = *facts.host;
  const int mode = *host.overcommit;
  if (mode == 1 || !forks(facts)) return;
  const bool strict = mode == 2;
  const double room = strict ? *host.commit_room : *host.available;
  const double rss = facts.raw_info.number("used_memory_rss");
  const Severity if_short = strict ? critical : warning;
  findings.push_back(
      {rss > room ? if_short : advice,
       std::format("vm.overcommit_memory is {}, so the kernel {} refuse a fork that it could not "
                   "copy in full. Today that is {}, with {} to spare.",
                   mode, strict ? "will" : "may", describe_bytes(rss),
                   describe_bytes(std::max(room, 0.0))),
       "sysctl vm.overcommit_memory=1",
       {{"mode", mode}, {"rss_bytes", rss}, {"room_bytes", room}}});
}

void check_interrupts(const Facts& facts, Findings& findings) {
  const HostFacts::Cpus& cpus = *facts.host->cpus;
  using CpuLoad = std::pair<int, double>;
  const std::vector<CpuLoad> all{cpus.network_interrupts.begin(), cpus.network_interrupts.end()};
  std::vector<CpuLoad> own = all;
  std::erase_if(own, [&](const CpuLoad& cpu) { return !cpus.allowed.contains(cpu.first); });
  const bool pinned = own.size() < all.size();
  if (!pinned) std::erase_if(own, [&](const CpuLoad& cpu) { return cpu.first != cpus.last_used; });
  if (own.empty()) return;
  const auto [cpu, rate] = std::ranges::min(own, {}, &CpuLoad::second);
  const auto [quietest, least] = std::ranges::min(all, {}, &CpuLoad::second);
  if (rate < (pinned ? some_interrupts : many_interrupts) || least > rate / 4) return;
  findings.push_back(
      {pinned && rate >= many_interrupts ? warning : advice,
       std::format("Redis {} CPU {}, which takes {:.0f} network interrupts a second; CPU {} takes "
                   "{:.0f}.",
                   pinned ? "is pinned, at best to" : "last ran on", cpu, rate, quietest, least),
       std::format("Pin Redis to a quiet CPU (server_cpulist {}), or move the interrupts with "
                   "/proc/irq/*/smp_affinity_list.",
                   quietest),
       {{"cpu", cpu}, {"interrupts_per_second", rate}}});
}

}  // namespace precog::doctor
