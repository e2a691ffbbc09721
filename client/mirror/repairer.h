#pragma once

#include <stop_token>

#include "client/mirror/stale_keys.h"
#include "client/mirror/versioned_copy.h"

namespace precog::client {

inline constexpr int repair_page_size = 256;

// The time allowed for each call that the mirror's thread makes.
routing::TimeBudget background_budget();

// Copies keys from the second store to Redis at a limited rate, on the mirror's thread. Its members
// throw what the second store throws.
class Repairer {
 public:
  Repairer(const MirrorOptions& options, const VersionedCopy& copy, StaleKeys& stale,
           std::stop_token stop)
      : options_{options}, copy_{copy}, stale_{stale}, stop_{std::move(stop)} {}

  // Finishes the writes that any process left pending.
  void repair_pending();
  // Returns false if Redis did not take the key, or if the thread is to stop.
  bool repair(std::string_view key);
  // To be called between pages of keys. Returns false if the thread is to stop.
  bool pause() const;

 private:
  const MirrorOptions& options_;
  const VersionedCopy& copy_;
  StaleKeys& stale_;
  const std::stop_token stop_;
};

}  // namespace precog::client
