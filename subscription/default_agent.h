#pragma once

#include <sys/types.h>

#include <expected>
#include <string>

#include "common/descriptor.h"
#include "net/address.h"

// Any user of a machine can listen on the agent's default port while no agent does. So whoever
// relies on that default first checks whose socket it is.
namespace precog {

// As parse_agent_address(), but it also takes `default_agent`.
Endpoint parse_subscribed_agent(std::string_view text);

// Whether the user is root, this process's own, or the package's system user `precog`.
bool is_trusted_user(uid_t user);

// "alice (uid 1000)", or "uid 1000" if it has no name.
std::string describe_user(uid_t user);

// Why an agent of this user is not obeyed, and what to do about it.
std::string distrust_reason(uid_t user);

struct DialFailure {
  std::string reason;
  bool is_distrust = false;  // Or else nothing listens there.
};

// Connects to a port of 127.0.0.1, if only trusted users listen on it.
std::expected<Descriptor, DialFailure> connect_if_trusted(const Endpoint& agent);

}  // namespace precog
