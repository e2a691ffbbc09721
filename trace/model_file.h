#pragma once

#include <span>
#include <string>
#include <string_view>

#include "models/parameters.h"

// The model file: Parameters as TOML, for people to read and change.
namespace precog::trace {

struct NamedKind {
  models::StallKind kind;
  const char* name;
};
inline constexpr std::array stall_kinds{NamedKind{models::StallKind::unknown, "unknown"},
                                        NamedKind{models::StallKind::running, "running"},
                                        NamedKind{models::StallKind::starved, "starved"},
                                        NamedKind{models::StallKind::sleeping, "sleeping"},
                                        NamedKind{models::StallKind::disk_wait, "disk_wait"},
                                        NamedKind{models::StallKind::stopped, "stopped"}};
static_assert(stall_kinds.size() == models::stall_kind_count);

// Describes one parameter other than the tails. Its value is in the unit that its name gives.
struct ParameterSpec {
  struct Range {
    double least;
    double most;
  };

  const char* name;
  const char* help;
  Range allowed;
  Range searched;  // The range that the tuner searches.
  double (*get)(const models::Parameters&);
  void (*set)(models::Parameters&, double);
};
std::span<const ParameterSpec> parameter_specs();

inline constexpr ParameterSpec::Range allowed_tail{0.001, 20};

// The text of a model file that parses back to exactly `parameters`.
std::string model_text(const models::Parameters& parameters);

// Parameters that the text omits keep their defaults. Both throw std::runtime_error, with the line
// number and the cause.
models::Parameters parse_model(std::string_view text);
models::Parameters load_model(const std::string& path);

}  // namespace precog::trace
