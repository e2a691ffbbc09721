#include "tools/doctor/query_session.h"

#include <format>

#include "common/clock.h"
#include "common/printable.h"
#include "redis/errors.h"
#include "tools/doctor/facts.h"

namespace precog::doctor {
namespace {

using Kind = ConnectionError::Kind;

constexpr std::chrono::seconds patience{3};

std::string name_of(const QuerySession::Question& question) {
  return question.size() < 2 ? std::string{question[0]}
                             : std::format("{} {}", question[0], question[1]);
}

}  // namespace

Reply QuerySession::ask(const Question& question) {
  Reply reply = std::move(ask_all({question}).front());
  expect_answer(question, reply);
  return reply;
}

std::vector<Reply> QuerySession::ask_all(const std::vector<Question>& questions) {
  const auto deadline = clock_now() + patience;
  if (!connection_) connection_.emplace(settings_, deadline);
  std::vector<Reply> replies;
  try {
    for (const Question& question : questions) connection_->queue(question);
    while (replies.size() < questions.size()) {
      auto reply = connection_->receive(deadline);
      if (!reply) throw ConnectionError{Kind::unreachable, "no answer in time"};
      replies.push_back(*std::move(reply));
      has_answered_ = true;
    }
  } catch (const ConnectionError& error) {
    if (!has_answered_ || (error.kind() != Kind::closed && error.kind() != Kind::protocol)) throw;
    connection_.reset();
    throw Unknown{std::format("on {}, {}", name_of(questions.front()), error.what())};
  }
  return replies;
}

void expect_answer(const QuerySession::Question& question, const Reply& reply) {
  if (!reply.is_error()) return;
  throw Unknown{std::format("the server refuses {} ({})", name_of(question), kind_of_error(reply))};
}

}  // namespace precog::doctor
