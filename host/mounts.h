#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// A process's mounts, from /proc/PID/mountinfo, which any user may read.
namespace precog {

struct Mount {
  std::string id;
  std::string parent_id;
  std::string device;           // "major:minor", the same in every mount namespace.
  std::filesystem::path root;   // The folder of the file system that is mounted.
  std::filesystem::path point;  // Where the process sees that folder.
  std::string type;
  std::string options;  // The file system's own, separated by commas.
};

// `process` is a folder of /proc. Lines that cannot be parsed are left out.
std::vector<Mount> read_mounts(const std::string& process);

// The mount that a lookup of `path` ends in, or null. Symbolic links are not followed.
const Mount* mount_holding(const std::vector<Mount>& mounts, const std::filesystem::path& path);

// The rest of `path` after `base`, which is "." if they are equal. Nothing if it leads elsewhere.
std::optional<std::filesystem::path> path_under(const std::filesystem::path& base,
                                                const std::filesystem::path& path);

}  // namespace precog
