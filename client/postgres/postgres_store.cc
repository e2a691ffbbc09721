#include <precog/postgres_store.h>

#include <condition_variable>
#include <format>
#include <mutex>

#include "common/clock.h"
#include "common/random.h"
#include "common/require.h"
#include "common/text.h"
#include "net/postgres/postgres_session.h"

namespace precog {

namespace {

// Rows outlive releases. Every statement leaves alone a row whose `format` is not 1.
constexpr std::string_view create_sql = R"(DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('{0}'));
  CREATE SEQUENCE IF NOT EXISTS "{0}_version";
  CREATE TABLE IF NOT EXISTS "{0}" (
    key bytea PRIMARY KEY,
    value bytea,
    version bigint NOT NULL,
    pending boolean NOT NULL,
    format smallint NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now());
  CREATE INDEX IF NOT EXISTS "{0}_pending" ON "{0}" (key) WHERE pending;
  CREATE INDEX IF NOT EXISTS "{0}_deleted" ON "{0}" (written_at) WHERE value IS NULL;
END $$)";

constexpr std::string_view get_sql =
    R"(SELECT value, version::text, format::text FROM "{0}" WHERE key = $1::bytea)";

// The version is drawn under a lock on the key, so that versions rise in the order of commits even
// when no row exists to lock. A put that waited past its deadline does nothing, lest it replace a
// write that its caller made after giving up.
constexpr std::string_view put_sql = R"(
WITH turn AS MATERIALIZED (
  SELECT pg_advisory_xact_lock(hashtext('{0}'), hashtext(encode($1::bytea, 'hex'))))
INSERT INTO "{0}" AS held (key, value, version, pending, format)
SELECT $1::bytea, $2::bytea, nextval('"{0}_version"'), true, 1 FROM turn
WHERE clock_timestamp() < now() + $3::text::interval
ON CONFLICT (key) DO UPDATE
SET value = excluded.value, version = excluded.version, pending = true, written_at = now()
WHERE held.format = 1
RETURNING version::text)";

// It need not wait for the disk: a settlement that is lost is only repeated. Each drops up to two
// old records of deletes, so they go faster than they come.
constexpr std::string_view settle_sql = R"(
WITH dropped AS (
  DELETE FROM "{0}" WHERE key = ANY (ARRAY(
    SELECT key FROM "{0}"
    WHERE value IS NULL AND written_at < now() - interval '7 days' AND NOT pending AND format = 1
    ORDER BY written_at LIMIT 2 FOR UPDATE SKIP LOCKED))),
settled AS (
  UPDATE "{0}" SET pending = false
  WHERE key = $1::bytea AND version = $2::text::bigint AND format = 1 AND pending)
SELECT set_config('synchronous_commit', 'off', true))";

constexpr std::string_view pending_sql = R"(
SELECT key FROM "{0}" WHERE pending AND format = 1 AND key >= $1::bytea
ORDER BY key LIMIT $2::text::integer)";

PostgresOptions checked(PostgresOptions options) {
  options.address = trimmed(options.address);
  check_postgres_address(options.address);
  const std::string& table = options.table;
  require(!table.empty() && table.size() <= 55 &&
              table.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos,
          "the table's name must be 1 to 55 lower-case letters, digits and underscores");
  require(options.connections > 0, "connections must be positive");
  return options;
}

std::int64_t version_in(const std::optional<std::string>& field) {
  return parse_number<std::int64_t>(field.value()).value();
}

}  // namespace

class PostgresStore::Impl {
 public:
  explicit Impl(const PostgresOptions& options)
      : options_{checked(options)}, sessions_(options_.connections) {}

  PostgresSession::Rows query(std::string_view sql,
                              std::initializer_list<PostgresSession::Field> fields,
                              Deadline deadline) try {
    Loan loan{*this, deadline};
    auto& session = loan.session;
    if (!session || !session->reusable()) {
      session.reset();
      session = std::make_unique<PostgresSession>(options_.address, to_instant(deadline));
    }
    try {
      return session->query(for_table(sql), fields, to_instant(deadline));
    } catch (const PostgresSession::MissingTable&) {
      session->query(for_table(create_sql), {}, to_instant(deadline));
      return session->query(for_table(sql), fields, to_instant(deadline));
    }
  } catch (const PostgresSession::NotRun& error) {
    throw NotRun{error.what()};
  }

 private:
  // One of the pool's places, with the session that it holds, if any.
  struct Loan {
    Loan(Impl& from, Deadline deadline) : pool{from} {
      std::unique_lock lock{pool.mutex_};
      if (!pool.returned_.wait_until(lock, deadline, [&] { return !pool.sessions_.empty(); })) {
        throw NotRun{"no connection to PostgreSQL was free in time"};
      }
      session = std::move(pool.sessions_.back());
      pool.sessions_.pop_back();
    }
    ~Loan() {
      const std::lock_guard lock{pool.mutex_};
      pool.sessions_.push_back(std::move(session));
      pool.returned_.notify_one();
    }

    Impl& pool;
    std::unique_ptr<PostgresSession> session;
  };

  std::string for_table(std::string_view sql) const {
    return std::vformat(sql, std::make_format_args(options_.table));
  }

  const PostgresOptions options_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<PostgresSession>> sessions_;
};

PostgresStore::PostgresStore(const PostgresOptions& options)
    : impl_{std::make_unique<Impl>(options)} {}

PostgresStore::~PostgresStore() = default;

SecondStore::Record PostgresStore::get(std::string_view key, Deadline deadline) {
  auto rows = impl_->query(get_sql, {key}, deadline);
  if (rows.empty()) return {};
  auto& row = rows.front();
  if (row.at(2) != "1") throw NotRun{"the record is in the format of a later release"};
  return {std::move(row[0]), version_in(row[1])};
}

std::int64_t PostgresStore::put(std::string_view key, std::optional<std::string_view> value,
                                Deadline deadline) {
  const auto time_left =
      std::format("{} ms", (deadline - clock_now()) / std::chrono::milliseconds{1});
  const auto rows = impl_->query(put_sql, {key, value, time_left}, deadline);
  if (rows.empty()) throw NotRun{"the write was too late, or its record is from a later release"};
  return version_in(rows.front().at(0));
}

void PostgresStore::settle(std::string_view key, std::int64_t version, Deadline deadline) {
  impl_->query(settle_sql, {key, std::to_string(version)}, deadline);
}

std::vector<std::string> PostgresStore::pending(std::string_view from, int limit,
                                                Deadline deadline) {
  std::vector<std::string> keys;
  for (auto& row : impl_->query(pending_sql, {from, std::to_string(limit)}, deadline)) {
    keys.push_back(std::move(row.at(0)).value());
  }
  return keys;
}

}  // namespace precog
