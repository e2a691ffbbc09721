#include "tools/doctor/query_session.h"

#include <format>

#include "common/clock.h"
#include "redis/errors.h"
#include "tools/doctor/facts.h"

namespace precog::doctor {
namespace {

using Kind = ConnectionError::Kind;

constexpr Duration reply_timeout = 3s;

std::string name_of(const QuerySession::Query& query) {
  return query.size() < 2 ? std::string{query[0]} : std::format("{} {}", query[0], query[1]);
}

}  // namespace

Reply QuerySession::ask(const Query& query) {
  Reply reply = std::move(ask_all({query}).front());
  throw_if_refused(query, reply);
  return reply;
}

std::vector<Reply> QuerySession::ask_all(const std::vector<Query>& queries) {
  const auto deadline = clock_now() + reply_timeout;
  if (!connection_) connection_.emplace(settings_, deadline);
  std::vector<Reply> replies;
  try {
    for (const Query& query : queries) connection_->queue(query);
    while (replies.size() < queries.size()) {
      auto reply = connection_->receive(deadline);
      if (!reply) throw ConnectionError{Kind::unreachable, "no answer in time"};
      replies.push_back(*std::move(reply));
      has_answered_ = true;
    }
  } catch (const ConnectionError& error) {
    if (!has_answered_ || (error.kind() != Kind::closed && error.kind() != Kind::protocol)) throw;
    connection_.reset();
    throw MissingFact{std::format("on {}, {}", name_of(queries.front()), error.what())};
  }
  return replies;
}

void throw_if_refused(const QuerySession::Query& query, const Reply& reply) {
  if (!reply.is_error()) return;
  throw MissingFact{
      std::format("the server refuses {} ({})", name_of(query), kind_of_error(reply))};
}

}  // namespace precog::doctor
