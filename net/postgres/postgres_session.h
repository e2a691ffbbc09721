#pragma once

#include <libpq-fe.h>

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/time.h"

namespace precog {

// Throws std::invalid_argument, without quoting it, for an address that libpq would misread.
void check_postgres_address(const std::string& address);

// One connection to PostgreSQL, on which every wait has a deadline. It throws NotRun
// when a statement certainly had no effect, and std::runtime_error when it may have.
class PostgresSession {
 public:
  // Bytes, or NULL. They go in binary, so a statement must take each as bytea or text.
  using Field = std::optional<std::string_view>;
  // Likewise, so a statement must give each column as bytea or text.
  using Rows = std::vector<std::vector<std::optional<std::string>>>;

  class NotRun : public std::runtime_error {
    using runtime_error::runtime_error;
  };
  class MissingTable : public NotRun {
    using NotRun::NotRun;
  };

  PostgresSession(const std::string& address, Instant deadline);

  Rows query(const std::string& statement, std::span<const Field> fields, Instant deadline);
  // Whether no result is pending, and the server has not hung up.
  bool reusable() const;

 private:
  bool wait(short events, Instant deadline) const;
  void await_result(Instant deadline);
  std::string error_message() const;

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
};

}  // namespace precog
