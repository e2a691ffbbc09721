#pragma once

#include <precog/reply.h>
#include <precog/verdict.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

namespace precog {

// What a command does, and where its keys are.
struct CommandTraits {
  Scope scope = Scope::growth;  // The cautious guess for a command that nobody has described.
  bool known = false;
  bool blocks = false;    // It may wait for data, as BRPOP does.
  bool stateful = false;  // It changes its connection, as MULTI and SUBSCRIBE do.
  // Its keys are the words from `first_key` up to `end_key`, in steps.
  std::size_t first_key = 0;
  std::size_t end_key = 0;
  std::size_t key_step = 1;
  bool hidden_keys = false;  // Any other word may be a key too.
};

// Classes commands as reads, writes or growth. Immutable, so any thread may use it.
class CommandTable {
 public:
  // Knows only GET, SET, DEL, scripts, blocking pops and the commands that change a connection.
  CommandTable();
  // Knows also what a server said in reply to COMMAND. Malformed rows are skipped.
  explicit CommandTable(const Reply& reply_to_command);

  // `command` is the name, in any letter case, and its arguments.
  CommandTraits find(std::span<const std::string_view> command) const;

 private:
  struct Entry {
    CommandTraits traits;
    int last_key = 0;          // From the end, if negative.
    std::size_t count_at = 0;  // The word that says how many keys follow it, if there is one.
    bool has_subcommands = false;
  };

  void learn(const Reply& row);

  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace precog
