#include "tools/doctor/interview.h"

#include <fmt/core.h>

#include "tools/doctor/facts.h"
#include "transport/printable.h"

namespace precog::doctor {
namespace {

using Kind = ConnectionError::Kind;
using Clock = BlockingConnection::Clock;

constexpr std::chrono::seconds patience{3};

std::string name_of(const Interview::Question& question) {
  return question.size() < 2 ? std::string{question[0]}
                             : fmt::format("{} {}", question[0], question[1]);
}

}  // namespace

Reply Interview::ask(const Question& question) {
  Reply reply = std::move(ask_all({question}).front());
  expect_answer(question, reply);
  return reply;
}

std::vector<Reply> Interview::ask_all(const std::vector<Question>& questions) {
  const auto deadline = Clock::now() + patience;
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
    throw Unknown{fmt::format("on {}, {}", name_of(questions.front()), error.what())};
  }
  return replies;
}

void expect_answer(const Interview::Question& question, const Reply& reply) {
  if (!reply.is_error()) return;
  throw Unknown{fmt::format("the server refuses {} ({})", name_of(question), kind_of_error(reply))};
}

}  // namespace precog::doctor
