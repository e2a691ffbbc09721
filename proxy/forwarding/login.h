#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/forwarding/commands.h"

namespace precog::proxy {

// The state of a connection that the proxy can set up again. Clients share a connection to the
// server only if all of it is equal.
struct Login {
  // The arguments of AUTH: a password, or a user and a password. Empty for the default user.
  std::vector<std::string> credentials;
  int protocol = 2;
  int database = 0;
  // The client has not yet shown that the server would let it in.
  bool is_guest = false;

  auto operator<=>(const Login&) const = default;
};

// What a client's state would be after a command, if the server accepts that command.
struct LoginChange {
  Login login;
  bool has_credentials = false;
  std::optional<std::string> name;
  std::optional<std::string> library_name;
  std::optional<std::string> library_version;
};

// For AUTH, HELLO, SELECT, CLIENT SETNAME and CLIENT SETINFO. Returns nothing for another command,
// or for arguments that it does not understand.
std::optional<LoginChange> predict_change(const Login& login, CommandKind kind,
                                          std::string_view request);

}  // namespace precog::proxy
