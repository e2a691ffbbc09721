#include "host/proc_files.h"

#include <fcntl.h>

#include <array>

#include "common/text.h"

namespace precog {

Descriptor open_file(const std::string& path) {
  return Descriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
}

std::optional<std::string> read_file(const Descriptor& file) {
  std::array<char, 8192> buffer;
  auto size = pread(file.get(), buffer.data(), buffer.size(), 0);
  if (size < 0 && errno == ESPIPE) size = read(file.get(), buffer.data(), buffer.size());
  if (size < 0) return std::nullopt;
  return std::string(buffer.data(), size);
}

std::optional<std::int64_t> parse_count(std::string_view text) {
  const auto count = parse_number<std::int64_t>(text);
  return count >= 0 && count < std::int64_t{1} << 59 ? count : std::nullopt;
}

std::optional<std::int64_t> labelled_number(std::string_view text, std::string_view label) {
  for (const auto line : split(text, '\n')) {
    const auto [name, rest] = split_once(line, ' ');
    if (name == label) return parse_count(split_once(trimmed(rest), ' ').first);
  }
  return std::nullopt;
}

std::string_view stat_field(std::string_view stat, std::size_t number) {
  constexpr std::size_t first_after_name = 3;
  const auto fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  const std::size_t index = number - first_after_name;
  return index < fields.size() ? fields[index] : std::string_view{};
}

}  // namespace precog
