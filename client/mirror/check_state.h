#pragma once

#include <cstdint>
#include <string>

namespace precog::client {

// How far a server's mirrored keys have been checked. It is stored among them, so a snapshot or a
// replica brings back the state that fits its data.
struct CheckState {
  // The values are stored.
  enum class Phase : char { done = 'd', changes = 'c', scan = 's' };

  std::string run;              // The run id that `phase` is about.
  std::int64_t checkpoint = 0;  // The data lacks no write up to this version. 0 if none is known.
  Phase phase = Phase::scan;
  std::uint64_t cursor = 0;  // SCAN's, or the version below which changes are still to be checked.
  std::uint32_t nonce = 0;   // Differs at each save of an unfinished check, to show that it lives.

  // Text that cannot be read gives a state that vouches for nothing.
  static CheckState parse(const std::string& text);
  std::string text() const;
};

}  // namespace precog::client
