#include "trace/model_file.h"

#include <algorithm>
#include <format>
#include <utility>

#include "common/file_io.h"
#include "common/toml_parse.h"

namespace precog::trace {
namespace {

using models::Parameters;

constexpr int model_version = 1;

template <double Parameters::* member>
constexpr ParameterSpec number_spec(const char* name, const char* help,
                                    ParameterSpec::Range allowed, ParameterSpec::Range searched) {
  const auto get = [](const Parameters& from) { return from.*member; };
  const auto set = [](Parameters& to, double value) { to.*member = value; };
  return {name, help, allowed, searched, get, set};
}

template <Duration Parameters::* member, typename Unit>
constexpr ParameterSpec duration_spec(const char* name, const char* help,
                                      ParameterSpec::Range allowed, ParameterSpec::Range searched) {
  using Amount = std::chrono::duration<double, Unit>;
  const auto get = [](const Parameters& from) { return Amount{from.*member}.count(); };
  const auto set = [](Parameters& to, double value) {
    to.*member = std::chrono::round<Duration>(Amount{value});
  };
  return {name, help, allowed, searched, get, set};
}

constexpr std::array table{
    number_spec<&Parameters::cut_risk>("cut_risk",
                                       "Cut when a stall is this likely to outlast the deadline.",
                                       {0, 1}, {0.1, 0.95}),
    number_spec<&Parameters::prior_weight>(
        "prior_weight", "How many seen stalls the tails are worth.", {0.01, 1e6}, {0.5, 30}),
    duration_spec<&Parameters::floor, std::milli>("floor_ms", "Cut no silence shorter than this...",
                                                  {0, 60'000}, {4, 1000}),
    number_spec<&Parameters::peak_margin>(
        "peak_margin", "...or than this many times the recent harmless peak.", {0, 100}, {1, 4}),
    duration_spec<&Parameters::peak_half_life, std::ratio<1>>(
        "peak_half_life_s", "How fast that peak is forgotten.", {0.001, 1e7}, {10, 86'400}),
    number_spec<&Parameters::overload_share>(
        "overload_share", "Shed once calls queue for this share of the deadline.", {0.01, 1},
        {0.4, 0.9}),
};
static_assert(sizeof(Parameters) == sizeof(Parameters::tail) + table.size() * sizeof(double),
              "each parameter needs a row above");

double number_in(const toml::key& key, const toml::node& node, ParameterSpec::Range allowed) {
  const auto value = node.is_number() ? node.value<double>() : std::nullopt;
  if (value && *value >= allowed.least && *value <= allowed.most) return *value;
  throw_toml_error(key.source(), std::format("{} must be a number from {} to {}", key.str(),
                                             allowed.least, allowed.most));
}

// The row of `rows` that `key` names.
template <typename Rows>
const auto& find_by_name(const Rows& rows, const toml::key& key) {
  std::string names;
  for (const auto& row : rows) {
    if (key.str() == row.name) return row;
    names += std::format("{}{}", names.empty() ? "" : ", ", row.name);
  }
  throw_toml_error(key.source(), std::format("the name is not one of {}", names));
}

void check_version(const toml::node* version) {
  if (version == nullptr) {
    throw std::runtime_error{std::format("line 1: \"version = {}\" is missing", model_version)};
  }
  if (version->value<int>() == model_version) return;
  throw_toml_error(version->source(),
                   std::format("version must be the number {}, the only one that this precog reads",
                               model_version));
}

}  // namespace

std::span<const ParameterSpec> parameter_specs() { return table; }

std::string model_text(const Parameters& parameters) {
  std::string text = std::format("# A precog model, for --model.\nversion = {}\n\n", model_version);
  for (const ParameterSpec& spec : table) {
    text += std::format("{:24} # {}\n", std::format("{} = {}", spec.name, spec.get(parameters)),
                        spec.help);
  }
  text +=
      "\n# By what the main thread is doing. Before any history, a stall of age t outlasts the\n"
      "# deadline d with chance (t / d) ^ tail.\n[tail]\n";
  for (const auto& [kind, name] : stall_kinds) {
    text += std::format("{} = {}\n", name, parameters.tail[std::to_underlying(kind)]);
  }
  return text;
}

Parameters parse_model(std::string_view text) {
  const toml::table document = parse_toml(text);
  check_version(document.get("version"));
  Parameters parameters;
  for (const auto& [key, node] : document) {
    if (key == "version") continue;
    if (key != "tail") {
      const ParameterSpec& spec = find_by_name(table, key);
      spec.set(parameters, number_in(key, node, spec.allowed));
      continue;
    }
    if (!node.is_table()) throw_toml_error(key.source(), "tail must be a table, as in [tail]");
    for (const auto& [kind, tail] : *node.as_table()) {
      parameters.tail[std::to_underlying(find_by_name(stall_kinds, kind).kind)] =
          number_in(kind, tail, allowed_tail);
    }
  }
  return parameters;
}

Parameters load_model(const std::string& path) {
  try {
    return parse_model(read_small_file(path));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{std::format("{}: {}", path, error.what())};
  }
}

}  // namespace precog::trace
