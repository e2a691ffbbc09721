#pragma once

#include <precog/gate_types.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace precog {

// The durable home of mirrored keys. Many threads and processes use it at once. Each member returns
// by its deadline, and throws on failure.
class SecondStore {
 public:
  struct Record {
    std::optional<std::string> value;  // Nothing if the key is deleted or never was.
    std::int64_t version = 0;          // 0 if there is no record.
  };

  struct Change {
    std::string key;
    std::int64_t version = 0;
  };

  // Throw this when a call certainly changed nothing. Any other exception means that it may have.
  class NotRun : public std::runtime_error {
    using runtime_error::runtime_error;
  };

  virtual ~SecondStore() = default;

  // The latest committed record.
  virtual Record get(std::string_view key, Deadline deadline) = 0;

  // Sets the key, or deletes it if there is no value, and marks it pending: both or neither, and
  // durably. Returns a version above that of every earlier put of this key, deletes included.
  // A put that has thrown may still commit, but never after a put of the key that began later.
  virtual std::int64_t put(std::string_view key, std::optional<std::string_view> value,
                           Deadline deadline) = 0;

  // Redis has this version. If it is still the latest, the key stops being pending. Keep the record
  // of a deleted key while an older snapshot of Redis may come back: a key with no record is left
  // as Redis has it.
  virtual void settle(std::string_view key, std::int64_t version, Deadline deadline) = 0;

  // Up to `limit` pending keys that are not before `from`, in the order of their bytes. It must
  // see every put that has returned. A Store that is being read calls it 40 times a second.
  virtual std::vector<std::string> pending(std::string_view from, int limit, Deadline deadline) = 0;

  // The last two are optional, for a store whose versions are unique and rise across all keys.
  // Without them, every key in Redis is checked after it restarts.

  // A version such that no record at or below it is pending, and no put will yet commit one.
  virtual std::optional<std::int64_t> checkpoint(Deadline /*deadline*/) { return std::nullopt; }

  // Up to `limit` records with versions above `after` and below `before`, the highest first.
  virtual std::vector<Change> changes(std::int64_t /*after*/, std::int64_t /*before*/,
                                      int /*limit*/, Deadline /*deadline*/) {
    throw NotRun{"this second store does not list its changes"};
  }
};

}  // namespace precog
