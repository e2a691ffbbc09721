#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

// The folders of a process's cgroup and of as many of its ancestors as can be seen.
using CgroupFolders = std::vector<std::filesystem::path>;

// Finds the cgroup (v1 or v2) that applies `controller` to the process. The list is empty if there
// is none, and there is no list if it is out of this process's sight. `root` holds proc/ and sys/.
std::optional<CgroupFolders> find_cgroup(pid_t pid, std::string_view controller,
                                         const std::string& root);

}  // namespace precog
