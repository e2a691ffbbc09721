#pragma once

#include <span>

#include "models/resources.h"
#include "tools/doctor/diagnosis.h"

// Each check appends its findings. It throws MissingFact on reaching a fact that could not be read,
// and the findings made by then are kept. docs/doctor.md says when each check fires.
namespace precog::doctor {

using Findings = std::vector<Finding>;

inline constexpr double megabyte = 1 << 20;
inline constexpr double nearly_full = 0.9;

// command_checks.cc
void check_linear_commands(const Facts& facts, Findings& findings);
void check_slow_log(const Facts& facts, Findings& findings);
void check_latency_events(const Facts& facts, Findings& findings);
void check_latency_monitor(const Facts& facts, Findings& findings);
void check_dangerous_commands(const Facts& facts, Findings& findings);

// server_checks.cc
void check_eviction(const Facts& facts, Findings& findings);
void check_fragmentation(const Facts& facts, Findings& findings);
void check_encodings(const Facts& facts, Findings& findings);
void check_connections(const Facts& facts, Findings& findings);

// durability_checks.cc
void check_persistence(const Facts& facts, Findings& findings);
void check_replica_link(const Facts& facts, Findings& findings);
void check_replica_buffer(const Facts& facts, Findings& findings);
void check_backlog(const Facts& facts, Findings& findings);

// host_checks.cc
void check_fork_headroom(const Facts& facts, Findings& findings);
void check_swap(const Facts& facts, Findings& findings);
void check_file_limit(const Facts& facts, Findings& findings);
void check_huge_pages(const Facts& facts, Findings& findings);
void check_overcommit(const Facts& facts, Findings& findings);
void check_interrupts(const Facts& facts, Findings& findings);

// A setting that bounds a compact encoding.
struct Encoding {
  std::string_view setting;
  std::string_view former_name;  // Before Redis 7.
  double usual;
};
std::span<const Encoding> encodings();

// Whether it has replicas, or has lately had.
bool replicates(const Facts& facts);

// The level and limit of a resource as the agent measures them. `cause` names it, as in a verdict.
std::optional<models::ResourceUsage> measure_usage(std::string_view cause, const Facts& facts);

}  // namespace precog::doctor
