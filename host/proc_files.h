#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/descriptor.h"

// Small text files, such as those of /proc and /sys.
namespace precog {

Descriptor open_file(const std::string& path);

// The first 8 KB, in one read from the start: /proc makes the text afresh for each.
std::optional<std::string> read_file(const Descriptor& file);
inline std::optional<std::string> read_file(const std::string& path) {
  return read_file(open_file(path));
}

// Nothing if it is negative, or so large that it stands for "no limit". A sum of several cannot
// overflow.
std::optional<std::int64_t> parse_count(std::string_view text);

// The count after `label` on the line that begins with it, as in "MemAvailable:  123 kB".
std::optional<std::int64_t> labelled_number(std::string_view text, std::string_view label);

// The fields of /proc/PID/stat, counted from 1 as in proc(5). The second may hold spaces.
std::string_view stat_field(std::string_view stat, std::size_t number);

}  // namespace precog
