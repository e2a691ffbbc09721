#include "tools/bench/agent_fixture.h"

#include <limits>
#include <thread>

#include "tools/bench/measure.h"

namespace precog::bench {
namespace {

std::vector<std::string> agent_command(const std::vector<std::string>& shards,
                                       const std::string& listen, bool hide_proc,
                                       const std::string& deadline) {
  std::vector<std::string> command;
  if (hide_proc) command = {"unshare", "--map-root-user", "--pid", "--kill-child"};
  command.insert(command.end(), {lab::sibling_program("precog"), "agent", "--deadline", deadline});
  command.insert(command.end(), {"--listen", listen, "--redis"});
  command.insert(command.end(), shards.begin(), shards.end());
  return command;
}

}  // namespace

AgentFixture::AgentFixture(const std::vector<std::string>& shards, bool hide_proc,
                           const std::string& deadline)
    : agent{agent_command(shards, port.address(), hide_proc, deadline), {}},
      watch{{lab::sibling_program("precog"), "watch", port.address(), "--json"}} {
  if (!watch.find(is_ok, {}, 10s)) throw std::runtime_error{"the agent did not start"};
  std::this_thread::sleep_for(1s);
}

double AgentFixture::delay(std::string_view words, Instant since) const {
  const auto line = watch.find(words, since, 5s);
  return line ? ms_between(since, line->at) : std::numeric_limits<double>::infinity();
}

}  // namespace precog::bench
