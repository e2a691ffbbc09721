#include "tools/cli/control_channel.h"

#include "agent/serving/control_socket.h"
#include "net/connect.h"
#include "subscription/default_agent.h"

namespace precog::cli {
namespace {

// An agent listens on one of the name's addresses, or on all of the machine's.
Descriptor connect_to_control_socket(const Endpoint& agent) {
  const bool is_wildcard = agent.host == "0.0.0.0" || agent.host == "::";
  if (agent.is_unix() || !(agent.is_local() || is_wildcard)) return {};
  auto candidates = numeric_endpoints(agent, resolve(agent).get());
  candidates.push_back({"0.0.0.0", agent.port});
  for (const Endpoint& candidate : candidates) {
    if (auto socket = start_connect(agent::control_socket_address(candidate))) {
      return *std::move(socket);
    }
  }
  return {};
}

}  // namespace

std::expected<ControlChannel, std::string> open_control_channel(const AgentAddress& agent,
                                                                Certificates* certificates) {
  Descriptor socket =
      certificates == nullptr ? connect_to_control_socket(agent.endpoint) : Descriptor{};
  if (const auto owner = agent::peer_identity(socket.get())) {
    if (!agent.is_default || is_trusted_user(owner->user)) {
      return ControlChannel{adopt_channel(std::move(socket))};
    }
    // Root and the agent's group may give orders whichever user it runs as, and are told which.
    if (!agent::may_give_orders(agent::own_identity(), *owner)) {
      return std::unexpected{distrust_reason(owner->user)};
    }
    return ControlChannel{adopt_channel(std::move(socket)), describe_user(owner->user)};
  }
  if (!agent.is_default || certificates != nullptr) {
    return ControlChannel{open_channel(agent.endpoint, certificates, agent.server_name)};
  }
  // Whatever listens there will say why it takes no order.
  auto checked = connect_if_trusted(agent.endpoint);
  if (!checked) return std::unexpected{checked.error().reason};
  return ControlChannel{adopt_channel(*std::move(checked))};
}

}  // namespace precog::cli
