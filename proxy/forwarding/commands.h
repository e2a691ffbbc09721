#pragma once

#include <precog/verdict.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace precog::proxy {

// What a command needs of the connection that carries it.
enum class CommandKind : std::uint8_t {
  // These can share a connection with other clients.
  stateless,
  deletion,  // DEL and UNLINK, which are delivered even if their client has gone.
  info,
  // These borrow a connection until they are answered.
  script,
  blocking,
  introspection,  // It shows the client's name, or must get past a busy script.
  // These borrow one for a whole transaction.
  multi,
  watch,
  exec,
  discard,
  unwatch,
  // These change state that the proxy keeps for the client.
  auth,
  hello,
  select,
  set_name,
  set_info,
  reset,
  quit,
  // After these, the client keeps its connection for good.
  wait,
  unknown,  // It may leave state on the connection, but has one reply.
  raw,      // Replies no longer match requests one to one, as after SUBSCRIBE.
};

// Whether it may go on a shared connection. Outside a transaction, EXEC, DISCARD and UNWATCH change
// nothing.
constexpr bool can_share(CommandKind kind) {
  using enum CommandKind;
  return kind == stateless || kind == deletion || kind == info || kind == exec || kind == discard ||
         kind == unwatch;
}

struct CommandClass {
  CommandKind kind = CommandKind::unknown;
  // Which cuts hold it back. Nothing for a command that touches no data, so that a client can
  // connect, and an operator can work, during a cut.
  std::optional<Scope> scope;
};

// `request` has been checked by a RequestFramer, and may be incomplete. The list of commands is
// built in, because the proxy may have no login with which to ask the server for one.
CommandClass classify(std::string_view request);

}  // namespace precog::proxy
