#include "agent/files.h"

#include <fcntl.h>

#include <array>
#include <filesystem>

#include "transport/text.h"

namespace precog::agent {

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

void check_directory(const std::string& flag, const std::string& path) {
  if (path.empty()) return;
  const std::string trouble = flag + ": cannot write to " + path;
  // The nearest folder that exists decides.
  for (auto folder = std::filesystem::absolute(path);
       access((folder / ".").c_str(), W_OK | X_OK) != 0; folder = folder.parent_path()) {
    if (errno == ENOENT) continue;
    throw std::system_error{errno, std::generic_category(), trouble};
  }
}

void prepare_directory(const std::string& flag, const std::string& path) {
  check_directory(flag, path);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error || error == std::errc::no_space_on_device) return;
  throw std::system_error{error, flag + ": cannot write to " + path};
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

}  // namespace precog::agent
