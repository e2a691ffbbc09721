#pragma once

#include <vector>

#include "redis/blocking_connection.h"

namespace precog::doctor {

// Sends queries to a server that may refuse any of them or, as proxies do, close the connection.
// Throws ConnectionError if the server cannot be reached or does not answer in time.
class QuerySession {
 public:
  using Query = std::vector<std::string_view>;

  explicit QuerySession(ConnectionSettings settings) : settings_{std::move(settings)} {}

  // Throws MissingFact for an error reply. Its message has only the first two words of the query.
  Reply ask(const Query& query);
  // Pipelines the queries. Error replies are returned like any other.
  std::vector<Reply> ask_all(const std::vector<Query>& queries);

 private:
  ConnectionSettings settings_;
  std::optional<BlockingConnection> connection_;
  bool has_answered_ = false;
};

// Throws MissingFact if the reply is an error.
void throw_if_refused(const QuerySession::Query& query, const Reply& reply);

}  // namespace precog::doctor
