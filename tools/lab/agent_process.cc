#include "tools/lab/agent_process.h"

namespace precog::lab {

AgentProcess::AgentProcess(const std::vector<std::string>& arguments,
                           std::vector<std::string> environment)
    : command_{sibling_program("precog"), "agent", "--listen", address()},
      environment_{std::move(environment)} {
  command_.append_range(arguments);
  restart();
}

void AgentProcess::restart() {
  process_.emplace(
      command_, Process::Options{.output = directory_.path() / "log", .environment = environment_});
}

}  // namespace precog::lab
