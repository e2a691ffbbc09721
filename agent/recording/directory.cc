#include "agent/recording/directory.h"

#include <unistd.h>

#include <filesystem>
#include <format>

namespace precog::agent {

namespace {

[[noreturn]] void cannot_write(std::error_code error, const std::string& flag,
                               const std::string& path) {
  throw std::system_error{error, std::format("{}: cannot write to {}", flag, path)};
}

}  // namespace

void check_directory(const std::string& flag, const std::string& path) {
  if (path.empty()) return;

  // The nearest folder that exists decides.
  for (auto folder = std::filesystem::absolute(path);
       access((folder / ".").c_str(), W_OK | X_OK) != 0; folder = folder.parent_path()) {
    if (errno != ENOENT) cannot_write({errno, std::generic_category()}, flag, path);
  }
}

void prepare_directory(const std::string& flag, const std::string& path) {
  check_directory(flag, path);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error && error != std::errc::no_space_on_device) cannot_write(error, flag, path);
}

}  // namespace precog::agent
