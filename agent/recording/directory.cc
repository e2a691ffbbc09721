#include "agent/recording/directory.h"

#include <unistd.h>

#include <filesystem>

namespace precog::agent {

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

}  // namespace precog::agent
