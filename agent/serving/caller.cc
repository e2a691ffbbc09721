#include "agent/serving/caller.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "agent/serving/control_socket.h"
#include "common/printable.h"
#include "common/text.h"
#include "subscription/default_agent.h"

namespace precog::agent {
namespace {

std::string address_of(const Caller& caller) {
  const auto [family, address] = split_once(caller.peer, ':');
  if (family.starts_with("unix")) return "the unix socket";
  return absl::StrReplaceAll(std::string{address}, {{"%5B", "["}, {"%5D", "]"}});
}

std::optional<int> admitted_socket(const Caller& caller) {
  const auto [family, number] = split_once(caller.peer, ':');
  return family == "fd" ? parse_number<int>(number) : std::nullopt;
}

}  // namespace

std::optional<std::string> refusal_of(const Caller& caller, const SecurityOptions& security) {
  if (!security.serves_tls()) {
    if (admitted_socket(caller)) return std::nullopt;
    if (caller.peer.starts_with("unix")) {
      return "without TLS, the agent takes orders only from root and from its own user or group";
    }
    return "without TLS, the agent takes orders only over its control socket; run the command "
           "beside the agent, with the address that it listens on";
  }
  if (std::ranges::find_first_of(caller.names, security.admins) != caller.names.end()) {
    return std::nullopt;
  }
  return "the agent takes orders only from a client certificate that its --admin names";
}

std::string describe(const Caller& caller) {
  if (const auto socket = admitted_socket(caller)) {
    const auto identity = peer_identity(*socket);
    return identity ? printable(describe_user(identity->user)) : "someone who has hung up";
  }
  const std::string name =
      caller.names.empty() ? "someone" : absl::Utf8SafeCEscape(caller.names.front());
  return name + " at " + address_of(caller);
}

}  // namespace precog::agent
