#pragma once

#include <precog/second_store.h>

#include <memory>

namespace precog {

struct PostgresOptions {
  std::string address;  // A postgresql:// URL or a libpq connection string.
  // Made when first needed. Stores share a table only if they share their Redis servers too.
  std::string table = "precog_mirror";
  int connections = 8;  // At most.
};

// A SecondStore in one PostgreSQL table. Link precog::postgres. Thread-safe.
class PostgresStore final : public SecondStore {
 public:
  // Connects to nothing yet. Throws std::invalid_argument for a bad option.
  explicit PostgresStore(const PostgresOptions& options);
  ~PostgresStore() override;

  Record get(std::string_view key, Deadline deadline) override;
  std::int64_t put(std::string_view key, std::optional<std::string_view> value,
                   Deadline deadline) override;
  void settle(std::string_view key, std::int64_t version, Deadline deadline) override;
  std::vector<std::string> pending(std::string_view from, int limit, Deadline deadline) override;
  std::optional<std::int64_t> checkpoint(Deadline deadline) override;
  std::vector<Change> changes(std::int64_t after, std::int64_t before, int limit,
                              Deadline deadline) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog
