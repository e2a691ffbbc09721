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

}  // namespace

OptionValues read_config(const std::string& path, const std::vector<Option>& options) {
  try {
    OptionValues values;
    for (const auto& [key, node] : parse_toml(read_small_file(path, largest_config_kb))) {
      const Option& option = option_named(key, options);
      if (values.contains(option.name)) {
        throw_toml_error(key.source(), std::format("{} is given twice", key_of(option)));
      }
      values[option.name] =
          OptionReader{option, std::filesystem::path{path}.parent_path()}.read(node);
    }
    return values;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{std::format("{}: {}", path, error.what())};
  }
}

}  // namespace precog::cli
