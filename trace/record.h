#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/time.h"

// What traces and state files share. All that reads them throws std::runtime_error with the cause.
namespace precog::trace {

inline constexpr std::uint32_t format_version = 1;

// Adds `message` behind its length and checksum. The checksum covers the record's place in its
// file, because damage to compressed data can repeat whole records.
void append_record(std::string& bytes, std::uint32_t place, std::string_view message);

// Takes the message off the front of `bytes`, if it is all there.
std::optional<std::string_view> take_record(std::string_view& bytes, std::uint32_t place);

void check_version(std::uint32_t version);
// Throws unless `sound`.
void expect(bool sound);

// Stored microseconds, held to a range in which the models' sums cannot overflow.
Duration duration_from(std::int64_t microseconds);
inline Instant instant_from(std::int64_t microseconds) {
  return Instant{duration_from(microseconds)};
}
inline std::int64_t stored(Instant at) { return at.time_since_epoch().count(); }

}  // namespace precog::trace
