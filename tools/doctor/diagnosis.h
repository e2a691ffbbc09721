#pragma once

#include "tools/doctor/facts.h"

namespace precog::doctor {

enum class Severity : std::uint8_t {
  advice,    // Worth doing, and nothing is wrong yet.
  warning,   // It harms callers now and then, or will.
  critical,  // Callers are failing, or the next fork will.
};

std::string_view name(Severity severity);

struct Finding {
  Severity severity = Severity::advice;
  std::string summary;  // A sentence that includes the figures.
  std::string fix;
  std::vector<std::pair<std::string, double>> figures;  // The same figures, for scripts.
  std::string check;
};

struct Unchecked {
  std::string check;
  std::string reason;
};

struct Diagnosis {
  std::string server;             // "Redis 7.0.15, primary"
  std::vector<Finding> findings;  // Worst first.
  std::vector<std::string> passed;
  std::vector<Unchecked> unchecked;
  std::string agent_acl;  // An ACL SETUSER command, with PASSWORD as a placeholder.
};

Diagnosis diagnose(const Facts& facts);

// 0 for nothing worse than advice, 3 for a warning and 4 for a critical finding. The precog command
// keeps 1 for a failure to run and 2 for bad usage.
int exit_status(const Diagnosis& diagnosis);

}  // namespace precog::doctor
