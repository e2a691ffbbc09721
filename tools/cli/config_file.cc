#include "tools/cli/config_file.h"

#include <algorithm>
#include <format>
#include <numeric>

#include "common/file_io.h"
#include "common/printable.h"
#include "common/text.h"
#include "common/toml_parse.h"

namespace precog::cli {
namespace {

constexpr std::size_t largest_config_kb = 64;
constexpr std::size_t longest_quoted_key = 40;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string_view key_of(const Option& option) { return std::string_view{option.name}.substr(2); }

const Option& option_named(const toml::key& key, const std::vector<Option>& options) {
  std::string name{key.str().substr(0, longest_quoted_key)};
  std::ranges::replace(name, '_', '-');
  const Option& nearest = *std::ranges::min_element(options, {}, [&](const Option& option) {
    // A prefix of a key counts as one edit away from it.
    return std::min(edit_distance(lower_case(name), key_of(option)),
                    edit_distance(lower_case(name), key_of(option).substr(0, name.size())) + 1);
  });
  if (name == key_of(nearest)) return nearest;
  // A URL in the wrong place may hold a password.
  const bool quotable = name.find_first_of(":@/") == std::string::npos;
  throw_toml_error(
      key.source(),
      std::format("unknown key{}; the nearest is {}",
                  quotable ? " " + printable(std::string{key.str().substr(0, name.size())}) : "",
                  key_of(nearest)));
}

class OptionReader {
 public:
  OptionReader(const Option& option, std::filesystem::path folder)
      : option_{option}, folder_{std::move(folder)} {}

  std::vector<std::string> read(const toml::node& node) && {
    if (option_.is_list && node.is_array()) {
      for (const toml::node& element : *node.as_array()) take(element, text_of(element));
    } else if (option_.value_name.contains('=') && node.is_table()) {
      for (const auto& [key, value] : *node.as_table()) {
        take(value, std::format("{}={}", key.str(), text_of(value)));
      }
    } else {
      take(node, text_of(node));
    }
    return std::move(values_);
  }

 private:
  [[noreturn]] void reject(const toml::node& node, std::string_view cause) const {
    throw_toml_error(node.source(), std::format("{}: {}", key_of(option_), cause));
  }

  std::string text_of(const toml::node& node) const {
    if (const auto* value = node.as_string()) return value->get();
    if (const auto* value = node.as_integer()) return std::to_string(value->get());
    if (const auto* value = node.as_floating_point()) return std::format("{}", value->get());
    if (!option_.value_name.empty()) {
      reject(node, std::format("give {} {}, in quotes", option_.is_list ? "each" : "one",
                               option_.value_name));
    }
    return node.is_boolean() ? std::format("{}", node.as_boolean()->get()) : "";
  }

  void take(const toml::node& node, std::string value) {
    const bool is_path = option_.value_name == "FILE" || option_.value_name == "DIR";
    if (is_path && !value.empty()) value = folder_ / value;
    try {
      option_.set(value);
    } catch (const std::invalid_argument& error) {
      reject(node, error.what());
    }
    values_.push_back(std::move(value));
  }

  const Option& option_;
  std::filesystem::path folder_;
  std::vector<std::string> values_;
};

OptionValues read_table(const toml::table& table, const std::vector<Option>& options,
                        const std::filesystem::path& folder) {
  OptionValues values;
  for (const auto& [key, node] : table) {
    const Option& option = option_named(key, options);
    if (values.contains(option.name)) {
      throw_toml_error(key.source(), std::format("{} is given twice", key_of(option)));
    }
    values[option.name] = OptionReader{option, folder}.read(node);
  }
  return values;
}

// The tables under a key that is written [[name]], or [name] if there is only one.
std::vector<const toml::table*> tables_of(const toml::node& node, std::string_view name) {
  if (node.is_table()) return {node.as_table()};
  if (!node.is_array_of_tables()) {
    throw_toml_error(node.source(), std::format("start each {0} with a line [[{0}]]", name));
  }
  std::vector<const toml::table*> tables;
  for (const toml::node& element : *node.as_array()) tables.push_back(element.as_table());
  return tables;
}

}  // namespace

OptionValues read_config(const std::string& path, const std::vector<Option>& options) {
  return read_config(path, options, "", {}).values;
}

ConfigFile read_config(const std::string& path, const std::vector<Option>& options,
                       std::string_view section, const std::vector<Option>& section_options) {
  try {
    const auto folder = std::filesystem::path{path}.parent_path();
    toml::table root = parse_toml(read_small_file(path, largest_config_kb));
    ConfigFile file;
    for (auto entry = root.begin(); entry != root.end();) {
      const std::string name = lower_case(entry->first.str());
      if (section.empty() || (name != section && name != std::format("{}s", section))) {
        ++entry;
        continue;
      }
      for (const toml::table* table : tables_of(entry->second, section)) {
        file.sections.push_back(read_table(*table, section_options, folder));
      }
      entry = root.erase(entry);
    }
    file.values = read_table(root, options, folder);
    return file;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{std::format("{}: {}", path, error.what())};
  }
}

std::vector<Option> options_with_file(const std::shared_ptr<Configuration>& given,
                                      std::vector<Option> keys) {
  std::vector options{text("--config", "FILE", given->file,
                           "TOML, with the other flags as keys; SIGHUP reloads it"),
                      toggle("--check", given->only_check, "Validate the configuration, and exit")};
  for (Option& option : keys) {
    auto remember = [given, name = option.name](const std::string& value) {
      given->flags[name].push_back(value);
    };
    options.push_back(std::move(option).checked_by(remember));
  }
  return options;
}

void apply_values(const OptionValues& values, const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (!values.contains(option.name)) continue;
    for (const auto& value : values.at(option.name)) option.set(value);
  }
}

}  // namespace precog::cli
