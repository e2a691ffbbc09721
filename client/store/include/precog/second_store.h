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

  // Throw this when a call certainly changed nothing. Any other exception means that it may have.
  class NotRun : public std::runtime_error {
    using runtime_error::runtime_error;
  };

  virtual ~SecondStore() = default;

  // The latest committed record.
  virtual Record get(std::string_view key, Deadline deadline) = 0;

  // Sets the key, or deletes it if there is no value, and marks it pending: both or neither, and
  // durably. Returns a version above that of every earlier put of this key, deletes included.
  virtual std::int64_t put(std::string_view key, std::optional<std::string_view> value,
                           Deadline deadline) = 0;

  // Redis has this version. If it is still the latest, the key stops being pending. Keep the record
  // of a deleted key while an older snapshot of Redis may come back: a key with no record is left
  // as Redis has it.
  virtual void settle(std::string_view key, std::int64_t version, Deadline deadline) = 0;

  // Up to `limit` pending keys that are not before `from`, in the order of their bytes.
  virtual std::vector<std::string> pending(std::string_view from, int limit, Deadline deadline) = 0;
};

}  // namespace precog
