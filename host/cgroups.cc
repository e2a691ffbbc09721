#include "host/cgroups.h"

#include <algorithm>
#include <format>
#include <fstream>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "host/mounts.h"
#include "host/proc_files.h"

namespace precog {
namespace {

namespace fs = std::filesystem;

// The kernel names a cgroup from the root of the reader's cgroup namespace, so a sidecar sees its
// neighbour as "/../name".
struct CgroupPath {
  explicit CgroupPath(const fs::path& path) {
    for (const fs::path& part : path.relative_path()) {
      if (part == "..") {
        ++levels_up;
      } else {
        down /= part;
      }
    }
  }

  int levels_up = 0;
  fs::path down = "/";
};

struct Membership {
  CgroupPath path;
  bool is_v1 = false;
};

bool lists(std::string_view names, std::string_view controller) {
  return std::ranges::contains(split(names, ','), controller);
}

// From lines of "id:controllers:path". That of v2 names no controllers, and has all the rest.
std::optional<Membership> membership(std::string_view lines, std::string_view controller) {
  std::optional<Membership> v2;
  for (const auto line : split(lines, '\n')) {
    const auto [controllers, path] = split_once(split_once(line, ':').second, ':');
    if (lists(controllers, controller)) return Membership{CgroupPath{path}, true};
    if (controllers.empty()) v2 = Membership{CgroupPath{path}};
  }
  return v2;
}

std::vector<fs::path> folders_at_depth(const fs::path& top, int depth) {
  std::vector<fs::path> folders{top};
  for (; depth > 0; --depth) {
    for (const fs::path& parent : std::exchange(folders, {})) {
      std::error_code error;
      for (fs::directory_iterator entry{parent, error}; entry != fs::directory_iterator{};
           entry.increment(error)) {
        if (entry->is_directory(error)) folders.push_back(entry->path());
      }
    }
  }
  return folders;
}

// `top` is a mount of the cgroup `mounted`. A mount from above the reader's namespace hides the
// names of the levels in between, so each folder at that depth is tried. One counts only if it
// lists the process.
CgroupFolders find_under(const fs::path& top, const CgroupPath& mounted, const CgroupPath& wanted,
                         pid_t pid) {
  const int hidden_levels = mounted.levels_up - wanted.levels_up;
  const auto rest = path_under(mounted.down, wanted.down);
  if (hidden_levels < 0 || !rest) return {};
  for (fs::path folder : folders_at_depth(top, hidden_levels)) {
    if (*rest != ".") folder /= *rest;
    std::ifstream members{folder / "cgroup.procs"};
    if (!std::ranges::contains(std::views::istream<pid_t>(members), pid)) continue;
    CgroupFolders folders{folder};
    while (folders.back().native().size() > top.native().size()) {
      folders.push_back(folders.back().parent_path());
    }
    return folders;
  }
  return {};
}

}  // namespace

std::optional<CgroupFolders> find_cgroup(pid_t pid, std::string_view controller,
                                         const std::string& root) {
  const std::string process = std::format("{}/proc/{}", root, pid);
  const auto member = membership(read_file(process + "/cgroup").value_or(""), controller);
  if (!member) return CgroupFolders{};

  CgroupFolders longest;
  const auto search = [&](const std::string& viewer, const std::string& its_root) {
    for (const Mount& mount : read_mounts(viewer)) {
      const bool applies = member->is_v1
                               ? mount.type == "cgroup" && lists(mount.options, controller)
                               : mount.type == "cgroup2";
      if (!applies || !mount.point.is_absolute()) continue;
      auto found =
          find_under(its_root + mount.point.native(), CgroupPath{mount.root}, member->path, pid);
      if (found.size() > longest.size()) longest = std::move(found);
    }
  };
  search(root + "/proc/self", root);
  // Only root and the process's own user may look through its mounts.
  if (longest.empty()) search(process, process + "/root");
  if (longest.empty()) return std::nullopt;
  return longest;
}

}  // namespace precog
