#include "tools/doctor/acl_users.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <format>
#include <ranges>

#include "common/printable.h"

namespace precog::doctor {
namespace {

using Query = QuerySession::Query;

struct DangerousCommand {
  std::string name;
  Query example;                // ACL DRYRUN wants a whole command.
  std::string_view enabled_by;  // A setting that disables it for every user when "no".
};

std::vector<DangerousCommand> enabled_commands(const Facts& facts) {
  std::vector<DangerousCommand> commands{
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
  std::erase_if(commands, [&](const DangerousCommand& command) {
    return facts.config.known() && facts.config->find(command.enabled_by) == "no";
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
  return std::ranges::contains(field(user, "flags").elements, flag, &Reply::text);
}

// The commands that exist under their usual names. COMMAND INFO does not know a renamed one.
std::vector<std::string> not_renamed(QuerySession& server,
                                     const std::vector<DangerousCommand>& commands) {
  Query query{"COMMAND", "INFO"};
  for (const DangerousCommand& command : commands) query.push_back(command.example.front());
  const Reply reply = server.ask(query);
  std::vector<std::string> names;
  for (const auto& [command, info] : std::views::zip(commands, reply.elements)) {
    if (!info.elements.empty()) names.push_back(command.name);
  }
  return names;
}

std::vector<std::string> allowed_to(QuerySession& server, const std::string& name,
                                    const Reply& user,
                                    const std::vector<DangerousCommand>& commands) {
  // This needs no ACL DRYRUN, which Redis 6 lacks.
  if (field(user, "commands").text == "+@all") return not_renamed(server, commands);
  // ACL DRYRUN answers a renamed command with an error, so PING shows whether it works at all.
  std::vector<Query> queries{{"ACL", "DRYRUN", name, "PING"}};
  for (const DangerousCommand& command : commands) {
    Query& query = queries.emplace_back(Query{"ACL", "DRYRUN", name});
    query.append_range(command.example);
  }
  const auto replies = server.ask_all(queries);
  throw_if_refused(queries.front(), replies.front());
  std::vector<std::string> names;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (replies[i + 1].type == Reply::Type::status) names.push_back(commands[i].name);
  }
  return names;
}

std::vector<User> ask_users(QuerySession& server, const std::vector<DangerousCommand>& commands,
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
                     .dangerous_commands = allowed_to(server, name.text, user, commands)});
  }
  return users;
}

}  // namespace

std::vector<User> read_users(QuerySession& server, Facts& facts) {
  const auto commands = enabled_commands(facts);
  try {
    return ask_users(server, commands, facts);
  } catch (const MissingFact& refusal) {
    std::vector<std::string> names;
    try {
      names = not_renamed(server, commands);
    } catch (const MissingFact&) {
      throw MissingFact{refusal.what()};
    }
    if (names.empty()) return {};
    throw MissingFact{std::format("{}, so it is unknown who may run {}", refusal.what(),
                                  absl::StrJoin(names, ", "))};
  }
}

}  // namespace precog::doctor
