#include "routing/probe.h"

namespace precog::routing {

std::vector<std::string_view> probe_command(Scope scope, std::string_view key) {
  if (scope == Scope::reads) return {"EXISTS", key};
  return {"SETRANGE", key, "0", ""};
}

Attempt attempt_of_probe(Scope scope, const Reply& reply) {
  // The type of the key is checked only once the command has been admitted.
  if (!reply.is_error() || reply.error_code() == "WRONGTYPE") return Attempt::answered;
  // A full server refuses SETRANGE, and may still take a DEL or a pop.
  if (reply.error_code() == "OOM" && scope != Scope::growth) return Attempt::withdrawn;
  const Attempt attempt = attempt_of_error(reply.text);
  return attempt == Attempt::answered ? Attempt::withdrawn : attempt;
}

}  // namespace precog::routing
