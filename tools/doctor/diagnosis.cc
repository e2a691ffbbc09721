#include "tools/doctor/diagnosis.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "common/printable.h"
#include "tools/doctor/checks.h"

namespace precog::doctor {
namespace {

using models::InfoField;

struct Check {
  const char* name;
  void (*run)(const Facts&, Findings&);
};

// Among findings of one severity, this is the order.
constexpr std::array checks{
    Check{"persistence", check_persistence},
    Check{"eviction", check_eviction},
    Check{"fork_headroom", check_fork_headroom},
    Check{"swap", check_swap},
    Check{"connections", check_connections},
    Check{"replica_link", check_replica_link},
    Check{"linear_commands", check_linear_commands},
    Check{"slow_log", check_slow_log},
    Check{"latency_events", check_latency_events},
    Check{"dangerous_commands", check_dangerous_commands},
    Check{"replica_buffer", check_replica_buffer},
    Check{"backlog", check_backlog},
    Check{"file_limit", check_file_limit},
    Check{"fragmentation", check_fragmentation},
    Check{"huge_pages", check_huge_pages},
    Check{"overcommit", check_overcommit},
    Check{"interrupts", check_interrupts},
    Check{"encodings", check_encodings},
    Check{"latency_monitor", check_latency_monitor},
};

// Valkey and Dragonfly report a redis_version as well as their own, so the last match wins.
std::string describe_server(const Facts& facts) {
  std::string text = "a server of unknown version";
  for (const auto& [field, product] : {std::pair{"redis_version", "Redis"},
                                       {"valkey_version", "Valkey"},
                                       {"dragonfly_version", "Dragonfly"}}) {
    const auto version = facts.raw_info.find(field).substr(0, 32);
    if (!version.empty()) text = std::format("{} {}", product, escaped(version));
  }
  if (const auto replica = facts.info[InfoField::is_replica]) {
    text += *replica == 1 ? ", replica" : ", primary";
  }
  return text + (facts.info.is(InfoField::loading) ? ", loading" : "");
}

std::string agent_acl(const Facts& facts) {
  return std::format(
      "ACL SETUSER precog reset on >PASSWORD +ping +info +get +setrange ~precog:probe:* "
      "+slowlog|get +latency|latest +config|get{}",
      facts.raw_info.find("cluster_enabled") == "1" ? " +cluster|info +cluster|nodes +cluster|slots"
                                                    : "");
}

}  // namespace

std::string_view name(Severity severity) {
  return std::array{"advice", "warning", "critical"}.at(std::to_underlying(severity));
}

Diagnosis diagnose(const Facts& facts) {
  Diagnosis diagnosis{.server = describe_server(facts), .agent_acl = agent_acl(facts)};
  for (const Check& check : checks) {
    Findings findings;
    try {
      check.run(facts, findings);
      if (findings.empty()) diagnosis.passed.emplace_back(check.name);
    } catch (const MissingFact& missing) {
      diagnosis.unchecked.push_back({check.name, missing.what()});
    }
    for (Finding& finding : findings) {
      finding.check = check.name;
      const auto place = std::ranges::upper_bound(diagnosis.findings, finding.severity,
                                                  std::greater{}, &Finding::severity);
      diagnosis.findings.insert(place, std::move(finding));
    }
  }
  return diagnosis;
}

int exit_status(const Diagnosis& diagnosis) {
  if (diagnosis.findings.empty()) return 0;
  return std::array{0, 3, 4}.at(std::to_underlying(diagnosis.findings.front().severity));
}

}  // namespace precog::doctor
