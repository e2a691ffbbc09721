#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace precog {

// Reads a file of at most `largest_kb`. Throws std::runtime_error with the cause but not the path.
std::string read_small_file(const std::filesystem::path& path, std::size_t largest_kb = 16);

// Replaces the file atomically. Throws std::runtime_error with the cause and the path.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace precog
