#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/time.h"

// The checksummed records that trace files and state files are made of, and checks on the values in
// them. The readers throw std::runtime_error with the cause.
namespace precog::trace {

inline constexpr std::uint32_t format_version = 1;

// Appends `message` with its length and checksum. The checksum also covers the record's index in
// its file, because damage to compressed data can repeat whole records.
void append_record(std::string& bytes, std::uint32_t index, std::string_view message);

// Removes one record from the front of `bytes` and returns its message, or nothing if the record is
// incomplete.
std::optional<std::string_view> take_record(std::string_view& bytes, std::uint32_t index);

void check_version(std::uint32_t version);
// Reports the file as damaged unless `condition` holds.
void check_intact(bool condition);

// Converts stored microseconds, and refuses values large enough to overflow the models' arithmetic.
Duration duration_from(std::int64_t microseconds);
inline Instant instant_from(std::int64_t microseconds) {
  return Instant{duration_from(microseconds)};
}
inline std::int64_t to_microseconds(Instant at) { return at.time_since_epoch().count(); }

}  // namespace precog::trace
