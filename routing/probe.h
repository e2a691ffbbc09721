#pragma once

#include <precog/gate_types.h>
#include <precog/reply.h>

#include <string_view>
#include <vector>

// The command that tests a cut in place of the caller's own, which might be a write that must not
// be left with an unknown outcome, or a command such as INFO that a failing server still answers.
namespace precog::routing {

// It changes nothing, yet the server admits or refuses it as it would a call of this scope. The
// call's own key keeps it within the caller's ACL and the node's slots.
std::vector<std::string_view> probe_command(Scope scope, std::string_view key);

// What to report of a probe that got this reply. It is `withdrawn` if the reply proves nothing
// either way, as when the login may not run the command.
Attempt attempt_of_probe(Scope scope, const Reply& reply);

}  // namespace precog::routing
