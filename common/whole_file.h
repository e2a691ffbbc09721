#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace precog {

// For a small file. Throws std::runtime_error with the cause alone.
std::string read_whole(const std::filesystem::path& path, std::size_t largest_kb = 16);

// Leaves the old file or the new one, never a part. Throws std::runtime_error naming the file.
void write_whole(const std::filesystem::path& path, std::string_view bytes);

}  // namespace precog
