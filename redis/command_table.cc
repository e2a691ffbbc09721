#include <precog/command_table.h>

#include <algorithm>

#include "common/text.h"

namespace precog {
namespace {

// The columns of a row in the reply to COMMAND. Older servers lack the later ones.
enum Column : std::uint8_t {
  name_column = 0,
  flags_column = 2,
  first_key_column = 3,
  last_key_column = 4,
  key_step_column = 5,
  categories_column = 6,
  subcommands_column = 9,
};

bool lists(const Reply& row, Column column, std::string_view word) {
  return column < row.elements.size() &&
         std::ranges::count(row.elements[column].elements, word, &Reply::text) > 0;
}

Scope scope_of(const Reply& row, std::string_view name) {
  // Redis flags these denyoom, but they are how reliable queues are consumed.
  constexpr std::array consumers{"lmove", "rpoplpush"};
  if (std::ranges::count(consumers, name) > 0) return Scope::writes;
  if (lists(row, flags_column, "denyoom")) return Scope::growth;
  // What has neither flag, such as PUBLISH, may have effects and must not be repeated.
  return lists(row, flags_column, "readonly") ? Scope::reads : Scope::writes;
}

}  // namespace

CommandTable::CommandTable() {
  const auto add = [&](std::string_view names, Entry entry) {
    entry.traits.known = true;
    for (const auto name : split(names, ' ')) entries_.emplace(name, entry);
  };
  add("get", {.traits = {.scope = Scope::reads, .first_key = 1}, .last_key = 1});
  add("set", {.traits = {.scope = Scope::growth, .first_key = 1}, .last_key = 1});
  add("del", {.traits = {.scope = Scope::writes, .first_key = 1}, .last_key = -1});
  add("ping echo time info", {.traits = {.scope = Scope::reads}});
  // Locks are renewed by script, so a script passes a memory cut unless its caller says otherwise.
  add("eval evalsha fcall", {.traits = {.scope = Scope::writes}, .count_at = 2});
  add("eval_ro evalsha_ro fcall_ro", {.traits = {.scope = Scope::reads}, .count_at = 2});
  // Even where COMMAND is forbidden, blocking pops must be recognised: an abandoned one loses data.
  const CommandTraits pop{.scope = Scope::writes, .blocks = true, .first_key = 1};
  add("blpop brpop bzpopmin bzpopmax", {.traits = pop, .last_key = -2});
  add("blmove brpoplpush", {.traits = pop, .last_key = 2});
  add("blmpop bzmpop", {.traits = pop, .count_at = 2});
  add("xreadgroup", {.traits = {.scope = Scope::writes, .blocks = true, .hidden_keys = true}});
  add("multi exec discard watch unwatch select auth hello reset quit client monitor sync psync "
      "replconf readonly readwrite asking wait waitaof subscribe psubscribe ssubscribe unsubscribe "
      "punsubscribe sunsubscribe",
      {.traits = {.stateful = true}});
}

CommandTable::CommandTable(const Reply& reply_to_command) : CommandTable{} {
  for (const Reply& row : reply_to_command.elements) learn(row);
}

void CommandTable::learn(const Reply& row) {
  if (row.elements.size() <= key_step_column) return;
  const auto number = [&](Column column, std::int64_t least) {
    return std::clamp<std::int64_t>(row.elements[column].integer, least, 1024);
  };
  const std::string name = lower_case(row.elements[name_column].text);
  const bool has_subcommands = row.elements.size() > subcommands_column &&
                               !row.elements[subcommands_column].elements.empty();
  entries_.emplace(
      name, Entry{.traits = {.scope = scope_of(row, name),
                             .known = true,
                             .blocks = lists(row, categories_column, "@blocking"),
                             .first_key = static_cast<std::size_t>(number(first_key_column, 0)),
                             .key_step = static_cast<std::size_t>(number(key_step_column, 1)),
                             .hidden_keys = lists(row, flags_column, "movablekeys")},
                  .last_key = static_cast<int>(number(last_key_column, -1024)),
                  .has_subcommands = has_subcommands});
  if (!has_subcommands) return;
  for (const Reply& subcommand : row.elements[subcommands_column].elements) learn(subcommand);
}

CommandTraits CommandTable::find(std::span<const std::string_view> command) const {
  auto found = command.empty() ? entries_.end() : entries_.find(lower_case(command[0]));
  if (found != entries_.end() && found->second.has_subcommands && command.size() > 1) {
    found = entries_.find(found->first + '|' + lower_case(command[1]));
  }
  if (found == entries_.end()) return {.hidden_keys = true};

  const Entry& entry = found->second;
  CommandTraits traits = entry.traits;
  const auto words = std::ssize(command);
  std::int64_t end = 0;
  if (entry.count_at != 0 && entry.count_at < command.size()) {
    traits.first_key = entry.count_at + 1;
    end = static_cast<std::int64_t>(traits.first_key) +
          parse_number<int>(command[entry.count_at]).value_or(0);
  } else if (traits.first_key != 0) {
    end = (entry.last_key < 0 ? words : 0) + entry.last_key + 1;
  }
  traits.end_key = std::clamp<std::int64_t>(end, 0, words);
  return traits;
}

}  // namespace precog
