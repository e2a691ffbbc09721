#pragma once

#include <stop_token>

#include "client/mirror/versioned_copy.h"

namespace precog::client {

inline constexpr int repair_page_size = 256;

// The time allowed for each call that the mirror's threads make.
routing::TimeBudget background_budget();

// Gives `visit` each page of pending keys while it returns true. Returns whether it always did.
bool for_each_pending_page(SecondStore& store, int page_size,
                           const std::function<bool(const std::vector<std::string>&)>& visit);

// Copies keys from the second store to Redis at a limited rate, on the mirror's thread. Its members
// throw what the second store throws.
class Repairer {
 public:
  Repairer(const MirrorOptions& options, const VersionedCopy& copy, std::stop_token stop)
      : options_{options}, copy_{copy}, stop_{std::move(stop)} {}

  // Finishes the writes that any process left pending.
  void repair_pending();
  // Corrects Redis's copy if it has one that differs from the record, and adds no key to Redis.
  // Returns false if Redis failed, or if the thread is to stop.
  bool verify(std::string_view key);
  // To be called between pages of keys. Returns false if the thread is to stop.
  bool pause() const;

 private:
  bool repair(std::string_view key);
  bool keep_to_rate(Instant key_began) const;

  const MirrorOptions& options_;
  const VersionedCopy& copy_;
  const std::stop_token stop_;
};

}  // namespace precog::client
