#include "agent/serving/caller.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/text.h"

namespace precog::agent {
namespace {

std::string address_of(const Caller& caller) {
  const auto [family, address] = split_once(caller.peer, ':');
  if (family.starts_with("unix")) return "the unix socket";
  return absl::StrReplaceAll(std::string{address}, {{"%5B", "["}, {"%5D", "]"}});
}

bool is_local(const Caller& caller) {
  return caller.peer.starts_with("unix") || caller.peer.starts_with("ipv4:127.") ||
         address_of(caller).starts_with("[::1]:");
}

}  // namespace

std::optional<std::string> refusal_of(const Caller& caller, const SecurityOptions& security) {
  if (!security.serves_tls()) {
    if (is_local(caller)) return std::nullopt;
    return "without TLS, the agent takes orders only from its own machine";
  }
  if (std::ranges::find_first_of(caller.names, security.admins) != caller.names.end()) {
    return std::nullopt;
  }
  return "the agent takes orders only from a client certificate that its --admin names";
}

std::string describe(const Caller& caller) {
  const std::string name =
      caller.names.empty() ? "someone" : absl::Utf8SafeCEscape(caller.names.front());
  return name + " at " + address_of(caller);
}

}  // namespace precog::agent
