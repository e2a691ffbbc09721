#include "net/postgres/postgres_session.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <climits>

#include "common/clock.h"
#include "common/require.h"
#include "common/text.h"

namespace precog {
namespace {

using NotRun = PostgresSession::NotRun;
using Answer = std::unique_ptr<PGresult, void (*)(PGresult*)>;

constexpr int binary = 1;
constexpr std::size_t longest_field = 512U << 20;  // Redis's own limit.

// Only an error's first line is passed on: its detail may quote keys and values.
void throw_if_failed(const PGresult* result) {
  if (PQresultStatus(result) != PGRES_FATAL_ERROR) return;
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result, code);
    return std::string{text != nullptr ? text : ""};
  };
  const std::string message = "PostgreSQL: " + field(PG_DIAG_MESSAGE_PRIMARY);
  if (field(PG_DIAG_SQLSTATE) == "42P01") throw PostgresSession::MissingTable{message};
  if (field(PG_DIAG_SEVERITY_NONLOCALIZED) == "ERROR") throw NotRun{message};
  throw std::runtime_error{"PostgreSQL ended the connection"};
}

void append_rows(const PGresult* result, PostgresSession::Rows& rows) {
  for (int row = 0; row < PQntuples(result); ++row) {
    auto& fields = rows.emplace_back(PQnfields(result));
    for (int column = 0; column < PQnfields(result); ++column) {
      if (PQgetisnull(result, row, column) != 0) continue;
      fields[column].emplace(PQgetvalue(result, row, column), PQgetlength(result, row, column));
    }
  }
}

// libpq ends a URL's credentials at the first '@' or '/'. It takes the rest of such a password for
// the host, port or database, which its errors quote.
bool splits_password(std::string_view address) {
  if (!address.starts_with("postgres")) return false;
  std::string_view rest = split_once(address, '/').second;
  if (rest.starts_with('/')) rest.remove_prefix(1);
  if (const auto end = rest.find_first_of("@/");
      end != std::string_view::npos && rest[end] == '@') {
    if (rest.substr(0, end).find("password=") != std::string_view::npos) return true;
    rest.remove_prefix(end + 1);
  }
  return split_once(rest, '?').first.find('@') != std::string_view::npos;
}

}  // namespace

void check_postgres_address(const std::string& address) {
  // libpq's own error message could quote the password.
  PQconninfoOption* parsed = PQconninfoParse(address.c_str(), nullptr);
  require(parsed != nullptr, "the PostgreSQL address is neither a URL nor a connection string");
  PQconninfoFree(parsed);
  require(!splits_password(address),
          "in a PostgreSQL URL, write the '@' or '/' of a name or password as %40 or %2F");
}

PostgresSession::PostgresSession(const std::string& address, Instant deadline) {
  connection_.reset(PQconnectStart(address.c_str()));
  if (!connection_) throw std::bad_alloc{};
  PGconn* connection = connection_.get();
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  auto step = PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  while (step != PGRES_POLLING_OK) {
    if (step == PGRES_POLLING_FAILED) throw NotRun{error_message()};
    if (!wait(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline)) {
      throw NotRun{"PostgreSQL did not accept a connection in time"};
    }
    step = PQconnectPoll(connection);
  }
  PQsetnonblocking(connection, 1);
}

PostgresSession::Rows PostgresSession::query(const std::string& statement,
                                             std::span<const Field> fields, Instant deadline) {
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const Field& field : fields) {
    if (field && field->size() > longest_field) throw NotRun{"a value is longer than 512 MB"};
    values.push_back(field ? (field->empty() ? "" : field->data()) : nullptr);
    sizes.push_back(field ? static_cast<int>(field->size()) : 0);
  }
  const std::vector formats(fields.size(), binary);
  if (clock_now() >= deadline) throw NotRun{"no time was left for PostgreSQL"};
  if (PQsendQueryParams(connection_.get(), statement.c_str(), static_cast<int>(fields.size()),
                        nullptr, values.data(), sizes.data(), formats.data(), binary) == 0) {
    throw std::runtime_error{error_message()};
  }

  // The commit comes after the rows and can still fail, so nothing counts until the end.
  std::vector<Answer> answers;
  do {
    await_result(deadline);
    answers.emplace_back(PQgetResult(connection_.get()), PQclear);
  } while (answers.back());
  answers.pop_back();
  Rows rows;
  for (const Answer& answer : answers) {
    throw_if_failed(answer.get());
    append_rows(answer.get(), rows);
  }
  return rows;
}

bool PostgresSession::reusable() const {
  return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE && !wait(POLLIN, {});
}

bool PostgresSession::wait(short events, Instant deadline) const {
  pollfd watched{.fd = PQsocket(connection_.get()), .events = events};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock_now());
    const int ready =
        poll(&watched, 1, static_cast<int>(std::clamp<long>(left.count(), 0, INT_MAX)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

void PostgresSession::await_result(Instant deadline) {
  PGconn* connection = connection_.get();
  for (;;) {
    const int unsent = PQflush(connection);
    if (unsent == 0 && PQisBusy(connection) == 0) return;
    if (unsent >= 0 && !wait(unsent > 0 ? POLLIN | POLLOUT : POLLIN, deadline)) {
      throw std::runtime_error{"PostgreSQL did not answer in time"};
    }
    if (unsent < 0 || PQconsumeInput(connection) == 0) throw std::runtime_error{error_message()};
  }
}

std::string PostgresSession::error_message() const {
  return "PostgreSQL: " + std::string{split_once(PQerrorMessage(connection_.get()), '\n').first};
}

}  // namespace precog
