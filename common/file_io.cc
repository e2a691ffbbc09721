#include "common/file_io.h"

#include <unistd.h>

#include <cstdio>
#include <format>
#include <fstream>

namespace precog {

namespace fs = std::filesystem;

std::string read_small_file(const fs::path& path, std::size_t largest_kb) {
  std::ifstream file{path, std::ios::binary};
  std::string bytes((largest_kb << 10) + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (file) throw std::runtime_error{std::format("it is over the limit of {} KB", largest_kb)};
  if (!file.eof()) throw std::system_error{errno, std::generic_category()};
  bytes.resize(file.gcount());
  return bytes;
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  // A link or a device, such as /dev/stdout, is written through and not replaced.
  std::error_code ignored;
  const auto status = fs::symlink_status(path, ignored);
  const bool replaces = !fs::exists(status) || fs::is_regular_file(status);
  const std::string temporary = path.string() + (replaces ? ".draft" : "");

  std::FILE* file = std::fopen(temporary.c_str(), "we");
  bool done = file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
              std::fflush(file) == 0;
  if (done && replaces) {
    done = fsync(fileno(file)) == 0 && rename(temporary.c_str(), path.c_str()) == 0;
  }
  const int error = errno;
  if (file != nullptr) std::fclose(file);
  if (done) return;
  if (replaces) fs::remove(temporary, ignored);
  throw std::system_error{error, std::generic_category(), "cannot write " + path.string()};
}

}  // namespace precog
