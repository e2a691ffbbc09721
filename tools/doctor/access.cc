#include "tools/doctor/access.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <format>

#include "common/printable.h"

namespace precog::doctor {
namespace {

using Question = QuerySession::Question;

struct Dangerous {
  std::string name;
  Question example;       // ACL DRYRUN wants a whole command.
  std::string_view gate;  // A setting that can close it to everybody.
};

std::vector<Dangerous> ungated_commands(const Facts& facts) {
  std::vector<Dangerous> commands{
      {"FLUSHALL", {"FLUSHALL"}},
      {"FLUSHDB", {"FLUSHDB"}},
      {"KEYS", {"KEYS", "*"}},
      {"CONFIG SET", {"CONFIG", "SET", "name", "value"}},
      {"SHUTDOWN", {"SHUTDOWN"}},
      {"REPLICAOF", {"REPLICAOF", "NO", "ONE"}},
      {"SAVE", {"SAVE"}},
      {"MONITOR", {"MONITOR"}},
      {"DEBUG", {"DEBUG", "HELP"}, "enable-debug-command"},
      {"MODULE LOAD", {"MODULE", "LOAD", "path"}, "enable-module-command"},
  };
  std::erase_if(commands, [&](const Dangerous& command) {
    return facts.config.known() && facts.config->find(command.gate) == "no";
  });
  return commands;
}

// ACL GETUSER gives names and values in turn. Its password hashes are never looked at.
const Reply& field(const Reply& user, std::string_view name) {
  static const Reply none;
  for (std::size_t i = 0; i + 1 < user.elements.size(); i += 2) {
    if (user.elements[i].text == name) return user.elements[i + 1];
  }
  return none;
}

bool has_flag(const Reply& user, std::string_view flag) {
  return std::ranges::count(field(user, "flags").elements, flag, &Reply::text) > 0;
}

// Those that were renamed are unknown to COMMAND INFO.
std::vector<std::string> not_renamed(QuerySession& server, const std::vector<Dangerous>& commands) {
  Question question{"COMMAND", "INFO"};
  for (const Dangerous& command : commands) question.push_back(command.example.front());
  const Reply reply = server.ask(question);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(commands.size(), reply.elements.size()); ++i) {
    if (!reply.elements[i].elements.empty()) names.push_back(commands[i].name);
  }
  return names;
}

std::vector<std::string> open_to(QuerySession& server, const std::string& name, const Reply& user,
                                 const std::vector<Dangerous>& commands) {
  // This needs no ACL DRYRUN, which Redis 6 lacks.
  if (field(user, "commands").text == "+@all") return not_renamed(server, commands);
  // ACL DRYRUN answers a renamed command with an error, so the first shows whether it works at all.
  std::vector<Question> questions{{"ACL", "DRYRUN", name, "PING"}};
  for (const Dangerous& command : commands) {
    Question& question = questions.emplace_back(Question{"ACL", "DRYRUN", name});
    question.insert(question.end(), command.example.begin(), command.example.end());
  }
  const auto replies = server.ask_all(questions);
  expect_answer(questions.front(), replies.front());
  std::vector<std::string> names;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (replies[i + 1].type == Reply::Type::status) names.push_back(commands[i].name);
  }
  return names;
}

std::vector<User> ask_users(QuerySession& server, const std::vector<Dangerous>& commands,
                            Facts& facts) {
  std::vector<Reply> names = server.ask({"ACL", "USERS"}).elements;
  std::ranges::partition(names, [](const Reply& name) { return name.text == "default"; });
  facts.users_left_out = names.size() > most_users;
  names.resize(std::min(names.size(), most_users));
  std::vector<User> users;
  for (const Reply& name : names) {
    const Reply user = server.ask({"ACL", "GETUSER", name.text});
    if (!has_flag(user, "on")) continue;
    users.push_back({.name = escaped(name.text.substr(0, 64)),
                     .needs_password = !has_flag(user, "nopass"),
                     .dangerous_commands = open_to(server, name.text, user, commands)});
  }
  return users;
}

}  // namespace

std::vector<User> read_users(QuerySession& server, Facts& facts) {
  const auto commands = ungated_commands(facts);
  try {
    return ask_users(server, commands, facts);
  } catch (const Unknown& hidden) {
    std::vector<std::string> names;
    try {
      names = not_renamed(server, commands);
    } catch (const Unknown&) {
      throw Unknown{hidden.what()};
    }
    if (names.empty()) return {};
    throw Unknown{std::format("{}, so it is unknown who may run {}", hidden.what(),
                              absl::StrJoin(names, ", "))};
  }
}

}  // namespace precog::doctor
