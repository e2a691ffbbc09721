#pragma once

#include <optional>
#include <string>

namespace precog {

// This process's way to the folder where a server saves.
struct DataDirectory {
  std::optional<std::string> folder;       // It may exist and yet be closed to this user.
  std::optional<std::string> mount_point;  // Of the same file system, if perhaps of another part.
};

// `process` is the server's folder of /proc, and `root` holds proc/. `directory` is the server's
// setting `dir`, or empty. It is a path in the server's mount namespace, and may be any text.
DataDirectory find_data_directory(const std::string& process, const std::string& directory,
                                  const std::string& root);

}  // namespace precog
