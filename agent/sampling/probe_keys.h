#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "common/time.h"
#include "redis/topology.h"

namespace precog::agent {

// Chooses the key of each probe, and tells from the outcomes whether all keys fail or only some.
// A proxy may spread keys over several servers, so each probe takes a new key. Once one has failed,
// it takes turns with another, which is kept for as long as it works.
class ProbeKeys {
 public:
  explicit ProbeKeys(std::uint32_t seed) : random_{seed} { skip(); }

  std::string current() const;

  // Goes on to a new key.
  void skip();
  // Takes keys only from these slots. With none, it takes any key.
  void keep_to(std::vector<SlotRange> slots);

  // `vary` says that other keys may fare differently.
  void note_success(bool vary);
  void note_failure(Instant now);
  void forget_failures() {
    failures_ = {};
    is_retry_ = false;
  }

  bool any_failed() const { return failures_.number.has_value(); }
  bool all_fail() const;
  bool some_fail() const { return failures_.while_another_works; }

 private:
  struct Failures {
    std::optional<std::uint32_t> number;  // Of the key that failed.
    bool while_another_works = false;
    int in_a_row = 0;
    Instant first;
    Instant last;
  };

  // Keys that differ only in their last letters would hash to the same server of some proxies.
  std::minstd_rand random_;
  std::uint32_t number_ = 0;
  std::vector<SlotRange> slots_;
  Failures failures_;
  bool is_retry_ = false;  // Whether the current key is the one that failed.
};

}  // namespace precog::agent
