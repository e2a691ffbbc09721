#pragma once

#include <vector>

#include "redis/blocking_connection.h"

namespace precog::doctor {

// Questions to a server that may refuse any of them, or hang up on hearing one, as proxies do.
// Throws ConnectionError if it cannot be reached or falls silent.
class QuerySession {
 public:
  using Question = std::vector<std::string_view>;

  explicit QuerySession(ConnectionSettings settings) : settings_{std::move(settings)} {}

  // Throws Unknown for a refusal, which names the question by its first two words.
  Reply ask(const Question& question);
  // In one round trip. Errors are among the replies.
  std::vector<Reply> ask_all(const std::vector<Question>& questions);

 private:
  ConnectionSettings settings_;
  std::optional<BlockingConnection> connection_;
  bool has_answered_ = false;
};

// Throws Unknown if the reply is an error.
void expect_answer(const QuerySession::Question& question, const Reply& reply);

}  // namespace precog::doctor
