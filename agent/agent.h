#pragma once

#include <functional>
#include <memory>

#include "agent/options.h"
#include "models/judge.h"

namespace precog {

using JudgeFactory = std::function<std::unique_ptr<models::Judge>()>;

// Watches the shards and serves their verdicts until SIGTERM or SIGINT, then returns the exit
// status. Throws std::exception, with a one-line message, if it cannot start.
int run_agent(const AgentOptions& options, const JudgeFactory& make_judge);

}  // namespace precog
