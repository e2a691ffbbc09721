#include "tools/lab/scratch_directory.h"

#include <fstream>
#include <iterator>
#include <system_error>

namespace precog::lab {

ScratchDirectory::ScratchDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "precog-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error{errno, std::generic_category(), "cannot make a temporary directory"};
  }
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchDirectory::write(const std::filesystem::path& name,
                                              std::string_view text) const {
  auto file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream{file} << text;
  return file;
}

std::string ScratchDirectory::read(const std::filesystem::path& name) const {
  std::ifstream file{path_ / name};
  return {std::istreambuf_iterator{file}, {}};
}

}  // namespace precog::lab
