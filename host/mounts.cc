#include "host/mounts.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <ranges>

#include "common/text.h"

namespace precog {
namespace {

// The kernel writes a space, tab, newline or backslash as a backslash and three octal digits.
std::string unescaped(std::string_view field) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    char next = field[at];
    if (next == '\\' && at + 3 < field.size()) {
      std::from_chars(&field[at + 1], &field[at + 3] + 1, next, 8);
      at += 3;
    }
    text += next;
  }
  return text;
}

}  // namespace

std::vector<Mount> read_mounts(const std::string& process) {
  std::vector<Mount> mounts;
  std::ifstream file{process + "/mountinfo"};
  // "id parent device root point flags [tag...] - type source options"
  for (std::string line; std::getline(file, line);) {
    const auto fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    mounts.push_back({.id = std::string{fields[0]},
                      .parent_id = std::string{fields[1]},
                      .device = std::string{fields[2]},
                      .root = unescaped(fields[3]),
                      .point = unescaped(fields[4]),
                      .type = std::string{dash[1]},
                      .options = std::string{fields.back()}});
  }
  return mounts;
}

// The longest mount point may not be the answer, since a later mount can hide it. So this follows
// the lookup down from the root: from each mount into the first child that the path crosses.
const Mount* mount_holding(const std::vector<Mount>& mounts, const std::filesystem::path& path) {
  std::vector<const Mount*> on_the_way;
  for (const Mount& mount : mounts) {
    if (path_under(mount.point, path)) on_the_way.push_back(&mount);
  }
  std::ranges::stable_sort(on_the_way, {}, [](const Mount* mount) { return mount->point; });
  const Mount* holder = nullptr;
  while (!on_the_way.empty()) {
    const auto next = holder == nullptr
                          ? on_the_way.begin()
                          : std::ranges::find(on_the_way, holder->id, &Mount::parent_id);
    if (next == on_the_way.end()) break;
    holder = *next;
    on_the_way.erase(next);
  }
  return holder;
}

std::optional<std::filesystem::path> path_under(const std::filesystem::path& base,
                                                const std::filesystem::path& path) {
  auto rest = path.lexically_relative(base);
  if (rest.empty() || std::ranges::contains(rest, "..")) return std::nullopt;
  return rest;
}

}  // namespace precog
