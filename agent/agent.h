#pragma once

#include <functional>
#include <memory>

#include "agent/options.h"
#include "models/model.h"

namespace precog {
namespace agent {
class Extension;
}

using ModelFactory =
    std::function<std::unique_ptr<models::Model>(Duration deadline, const models::Parameters&)>;

// Throws std::exception, with a one-line message, for options that cannot work. Opens no socket.
void check(const AgentOptions& options, bool has_extension = false);

// Watches the shards and serves their verdicts until SIGTERM or SIGINT, then returns the exit
// status. Reads its options at the start and at each SIGHUP. Throws as check() does if it cannot
// start. With an `extension`, there may be nothing to watch and no address to listen on.
int run_agent(const std::function<AgentOptions()>& read_options, const ModelFactory& make_model,
              agent::Extension* extension = nullptr);

}  // namespace precog
