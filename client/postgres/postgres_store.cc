#include <precog/postgres_store.h>

#include <atomic>
#include <format>
#include <thread>

#include "client/postgres/session_pool.h"
#include "common/clock.h"
#include "common/require.h"
#include "common/text.h"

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
  CREATE INDEX IF NOT EXISTS "{0}_changes" ON "{0}" (version);
END $$)";

// A table may lack the index of versions, or have one whose build was interrupted. The lock lets
// one process build it, and lasts as long as its session.
constexpr std::string_view claim_index_sql = R"(
SELECT '' WHERE CASE
  WHEN EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass('"{0}_changes"') AND indisvalid)
  THEN false ELSE pg_try_advisory_lock(hashtext('{0}_changes')) END)";
constexpr std::string_view drop_index_sql = R"(DROP INDEX CONCURRENTLY IF EXISTS "{0}_changes")";
constexpr std::string_view add_index_sql =
    R"(CREATE INDEX CONCURRENTLY "{0}_changes" ON "{0}" (version))";

constexpr std::string_view get_sql =
    R"(SELECT value, version::text, format::text FROM "{0}" WHERE key = $1::bytea)";

// The version is drawn under a lock on the key, so that versions rise in the order of commits even
// when no row exists to lock. A put that gets the lock after $3, in microseconds on the server's
// clock, does nothing, lest it replace a write that its caller made after giving up.
constexpr std::string_view put_sql = R"(
WITH turn AS MATERIALIZED (
  SELECT pg_advisory_xact_lock(hashtext('{0}'), hashtext(encode($1::bytea, 'hex'))))
INSERT INTO "{0}" AS held (key, value, version, pending, format)
SELECT $1::bytea, $2::bytea, nextval('"{0}_version"'), true, 1 FROM turn
WHERE extract(epoch FROM clock_timestamp()) * 1e6 < $3::text::bigint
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

constexpr std::string_view last_version_sql =
    R"(SELECT coalesce(pg_sequence_last_value('"{0}_version"'), 0)::text)";

// The transactions that hold a key's lock, and so may have drawn a version that nobody can see yet.
// $1 limits them to an earlier answer.
constexpr std::string_view open_puts_sql = R"(
SELECT string_agg(virtualtransaction, ' ') FROM pg_locks
WHERE locktype = 'advisory' AND granted AND classid = hashtext('{0}')::oid AND objsubid = 2
  AND ($1::text IS NULL OR virtualtransaction = ANY (string_to_array($1::text, ' '))))";

// The subtraction keeps the planner from walking the index of all versions to find the least.
constexpr std::string_view settled_sql =
    R"(SELECT least($1::text::bigint, min(version - 1))::text FROM "{0}" WHERE pending)";

constexpr std::string_view changes_sql = R"(
SELECT key, version::text FROM "{0}" AS held
WHERE version > $1::text::bigint AND version < $2::text::bigint
ORDER BY held.version DESC LIMIT $3::text::integer)";

// How long a put is first allowed to take to reach its key, even if its deadline is later.
constexpr Duration first_put_window = 1s;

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
  using Rows = PostgresSession::Rows;
  using Fields = std::initializer_list<PostgresSession::Field>;

  explicit Impl(const PostgresOptions& options)
      : options_{checked(options)}, pool_{options_.address, options_.connections} {}

  Rows query(std::string_view sql, Fields fields, Deadline deadline) {
    return with_session(deadline, [&](Loan& loan) { return run(loan, sql, fields, deadline); });
  }

  // No rows if it came later than `window` or the deadline, or its record has another format.
  Rows put(std::string_view key, std::optional<std::string_view> value, Duration window,
           Deadline deadline) {
    return with_session(deadline, [&](Loan& loan) {
      const Duration offset = loan.clock_offset(to_instant(deadline));
      const Instant expires_at = std::min(to_instant(deadline), clock_now() + window);
      const auto on_server = std::to_string((expires_at.time_since_epoch() + offset) / 1us);
      try {
        Rows rows = run(loan, put_sql, {key, value, on_server}, deadline);
        if (rows.empty()) loan.forget_clock_offset();
        return rows;
      } catch (const PostgresSession::NotRun&) {
        throw;
      } catch (const std::runtime_error&) {
        // The connection broke, but the put may still be on its way. The caller's next write must
        // not be able to overtake it.
        std::this_thread::sleep_until(expires_at);
        throw;
      }
    });
  }

  // Tried once, and without blocking writes. If it fails, changes() reads the whole table.
  void add_missing_index(Deadline deadline) {
    if (index_tried_) return;
    with_session(deadline, [&](Loan& loan) {
      const bool claimed = !run(loan, claim_index_sql, {}, deadline).empty();
      index_tried_ = true;
      if (!claimed) return;
      // The server finishes a build that outlasts the deadline.
      loan.close_on_return();
      run(loan, drop_index_sql, {}, deadline);
      run(loan, add_index_sql, {}, deadline);
    });
  }

  std::atomic<std::int64_t> last_checkpoint{0};

 private:
  using Loan = client::SessionPool::Loan;

  template <typename Work>
  std::invoke_result_t<Work, Loan&> with_session(Deadline deadline, Work work) try {
    Loan loan{pool_, to_instant(deadline)};
    return work(loan);
  } catch (const PostgresSession::NotRun& error) {
    throw NotRun{error.what()};
  }

  Rows run(Loan& loan, std::string_view sql, Fields fields, Deadline deadline) const try {
    return loan.session().query(for_table(sql), fields, to_instant(deadline));
  } catch (const PostgresSession::MissingTable&) {
    loan.session().query(for_table(create_sql), {}, to_instant(deadline));
    return loan.session().query(for_table(sql), fields, to_instant(deadline));
  }

  std::string for_table(std::string_view sql) const {
    return std::vformat(sql, std::make_format_args(options_.table));
  }

  const PostgresOptions options_;
  client::SessionPool pool_;
  std::atomic<bool> index_tried_{false};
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
  for (Duration window = first_put_window;; window *= 2) {
    const auto rows = impl_->put(key, value, window, deadline);
    if (!rows.empty()) return version_in(rows.front().at(0));
    get(key, deadline);  // This throws if the record's format was the cause, or no time is left.
  }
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

std::optional<std::int64_t> PostgresStore::checkpoint(Deadline deadline) {
  const auto ask = [&](std::string_view sql, Impl::Fields fields) {
    return impl_->query(sql, fields, deadline).at(0).at(0);
  };
  const auto last_version = ask(last_version_sql, {});
  impl_->add_missing_index(deadline);
  if (version_in(last_version) == impl_->last_checkpoint) return version_in(last_version);
  for (auto open = ask(open_puts_sql, {std::nullopt}); open; open = ask(open_puts_sql, {*open}))
    std::this_thread::sleep_for(5ms);
  return impl_->last_checkpoint = version_in(ask(settled_sql, {last_version}));
}

std::vector<SecondStore::Change> PostgresStore::changes(std::int64_t after, std::int64_t before,
                                                        int limit, Deadline deadline) {
  std::vector<Change> found;
  for (auto& row : impl_->query(
           changes_sql, {std::to_string(after), std::to_string(before), std::to_string(limit)},
           deadline)) {
    found.push_back({std::move(row.at(0)).value(), version_in(row.at(1))});
  }
  return found;
}

}  // namespace precog
