#pragma once

#include <functional>

#include "agent/agent.h"
#include "proxy/options.h"

namespace precog {

// Throws std::exception, with a one-line message, for options that cannot work. Opens no socket.
void check(const ProxyOptions& options);

// Serves clients until SIGTERM or SIGINT, lets the calls in flight finish, and returns the exit
// status. Reads its options at the start and at each SIGHUP. Throws as check() does if it cannot
// start. `make_model` is for the built-in agent.
int run_proxy(const std::function<ProxyOptions()>& read_options, const ModelFactory& make_model);

}  // namespace precog
