#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "common/descriptor.h"

namespace precog::lab {

// A temporary directory, which the destructor removes with its contents.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::filesystem::path& path() const { return path_; }
  // Makes any folders in `name`, and returns the file's path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view text) const;
  std::string read(const std::filesystem::path& name) const;

 private:
  std::filesystem::path path_;
};

// A loopback port that the kernel hands to nobody else while this lives. A server that sets
// SO_REUSEADDR can listen on it, stop and listen again; meanwhile connections are refused.
class ReservedPort {
 public:
  ReservedPort();

  std::uint16_t number() const { return number_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }
  int fd() const { return socket_.get(); }  // Bound, and not listening.

 private:
  Descriptor socket_;
  std::uint16_t number_ = 0;
};

}  // namespace precog::lab
