#include "host/data_directory.h"

#include <unistd.h>

#include "host/mounts.h"

namespace precog {

DataDirectory find_data_directory(const std::string& process, const std::string& directory,
                                  const std::string& root) {
  // Redis saves in its working directory, but only root and its own user may follow this link.
  if (const std::string link = process + "/cwd/"; access(link.c_str(), F_OK) == 0) return {link};

  if (directory.contains('\0')) return {};
  const auto its_mounts = read_mounts(process);
  const Mount* its_mount = mount_holding(its_mounts, directory);
  if (its_mount == nullptr) return {};
  const auto on_device =
      (its_mount->root / *path_under(its_mount->point, directory)).lexically_normal();

  DataDirectory found;
  const auto own_mounts = read_mounts(root + "/proc/self");
  for (const Mount& mount : own_mounts) {
    if (mount.device != its_mount->device) continue;
    const auto rest = path_under(mount.root, on_device);
    if (rest && mount_holding(own_mounts, mount.point / *rest) == &mount) {
      return {root + (mount.point / *rest).native(), root + mount.point.native()};
    }
    if (!found.mount_point && mount_holding(own_mounts, mount.point) == &mount) {
      found.mount_point = root + mount.point.native();
    }
  }
  return found;
}

}  // namespace precog
