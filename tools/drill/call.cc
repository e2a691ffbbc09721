#include "tools/drill/call.h"

#include <format>

#include "tools/lab/redis_server.h"

namespace precog::drill {

std::vector<std::string> command_for(const Call& call) {
  const std::string key = std::format("key:{}", call.key);
  if (call.kind == CallKind::write) return {"SET", "written:" + key, key};
  if (!runs_script(call.kind)) return {"GET", key};
  static const std::string script =
      std::format("local ARGV = {{{}}}; (function() {} end)() return redis.call('GET', KEYS[1])",
                  script_time / 1us, lab::busy_script);
  return {"EVAL", script, "1", key};
}

std::string expected_reply(const Call& call) {
  // DEBUG POPULATE stores "value:N" under "key:N".
  return call.kind == CallKind::write ? "OK" : std::format("value:{}", call.key);
}

bool is_expected_reply(const Reply& reply, const Call& call) {
  return !reply.is_error() && reply.text.ends_with(expected_reply(call));
}

}  // namespace precog::drill
