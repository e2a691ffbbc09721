#include "tools/cli/command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/time/time.h>

#include <format>
#include <map>
#include <stdexcept>

#include "common/duration_text.h"

namespace precog::cli {
namespace {

using std::chrono::milliseconds;

// As in Redis, 1g is 10^9 bytes and 1gb is 2^30. Zero for anything else.
double parse_size(const std::string& given) {
  static const std::map<std::string, double> units{
      {"", 1},         {"b", 1},       {"k", 1e3},      {"kb", 0x1p10}, {"kib", 0x1p10},
      {"m", 1e6},      {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 1e9},     {"gb", 0x1p30},
      {"gib", 0x1p30}, {"t", 1e12},    {"tb", 0x1p40},  {"tib", 0x1p40}};
  const auto end = std::min(given.find_first_not_of("0123456789. "), given.size());
  const auto unit = units.find(absl::AsciiStrToLower(given.substr(end)));
  double amount = 0;
  if (unit == units.end() || !absl::SimpleAtod(given.substr(0, end), &amount)) return 0;
  return amount * unit->second;
}

}  // namespace

Option Option::or_variable(std::string environment_name) && {
  variable = std::move(environment_name);
  return std::move(*this);
}

Option Option::required() && {
  is_required = true;
  return std::move(*this);
}

Option Option::checked_by(std::function<void(const std::string&)> parse) && {
  set = [parse = std::move(parse), store = std::move(set)](const std::string& given) {
    parse(given);
    store(given);
  };
  return std::move(*this);
}

Option text(std::string name, std::string value_name, std::string& value, std::string help) {
  return {std::move(name), std::move(value_name), std::move(help),
          [&value](const std::string& given) { value = given; }, value};
}

Option list(std::string name, std::string value_name, std::vector<std::string>& value,
            std::string help) {
  Option option{std::move(name), std::move(value_name), std::move(help),
                [&value](const std::string& given) { value.push_back(given); }};
  option.is_list = true;
  return option;
}

Option toggle(std::string name, bool& value, std::string help, bool when_given) {
  return {std::move(name), "", std::move(help), [&value, when_given](const std::string& given) {
            if (given != "true" && given != "false") {
              throw std::invalid_argument{"give true or false"};
            }
            value = (given == "true") == when_given;
          }};
}

Option duration(std::string name, milliseconds& value, milliseconds least, milliseconds most,
                std::string help) {
  const auto set = [=, &value](const std::string& given) {
    std::string unspaced = given;
    std::erase(unspaced, ' ');
    absl::Duration parsed;
    if (!absl::ParseDuration(unspaced, &parsed) || parsed < absl::FromChrono(least) ||
        parsed > absl::FromChrono(most)) {
      throw std::invalid_argument{std::format("give a time with its unit, from {} to {}",
                                              format_duration(least), format_duration(most))};
    }
    value = absl::ToChronoMilliseconds(parsed);
  };
  return {std::move(name), "TIME", std::move(help), set,
          value.count() > 0 ? format_duration(value) : ""};
}

Option size(std::string name, std::uint64_t& bytes, std::uint64_t least, std::string help) {
  const auto set = [least, &bytes](const std::string& given) {
    const double parsed = parse_size(given);
    if (parsed < static_cast<double>(least) || parsed > 0x1p50) {
      throw std::invalid_argument{
          std::format("give a size such as 500mb, from {} bytes to 1024tb", least)};
    }
    bytes = static_cast<std::uint64_t>(parsed);
  };
  return {std::move(name), "SIZE", std::move(help), set, std::format("{}mb", bytes >> 20)};
}

Option count(std::string name, std::uint64_t& value, std::uint64_t least, std::string help) {
  const auto set = [least, &value](const std::string& given) {
    if (absl::SimpleAtoi(given, &value) && value >= least) return;
    throw std::invalid_argument{std::format("give a whole number, from {}", least)};
  };
  return {std::move(name), "N", std::move(help), set, std::to_string(value)};
}

Option number(std::string name, double& value, double least, double most, std::string help) {
  const auto set = [=, &value](const std::string& given) {
    if (absl::SimpleAtod(given, &value) && value >= least && value <= most) return;
    throw std::invalid_argument{std::format("give a number from {} to {}", least, most)};
  };
  return {std::move(name), "N", std::move(help), set, std::format("{}", value)};
}

}  // namespace precog::cli
