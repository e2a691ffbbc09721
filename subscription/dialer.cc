#include "subscription/dialer.h"

#include <precog/subscription.h>

#include <utility>

#include "net/channel.h"
#include "net/connection_error.h"
#include "subscription/default_agent.h"

namespace precog {
namespace {

constexpr auto answer_lifetime = 2s;

}  // namespace

Dialer::Dialer(const std::vector<std::string>& agents, const TlsFiles& tls, bool insecure,
               Resolver resolver)
    : certificates_{load_certificates(tls)}, resolver_{std::move(resolver)} {
  for (const auto& agent : agents) {
    names_.push_back(
        {.endpoint = parse_subscribed_agent(agent), .is_default = agent == default_agent});
    if (!certificates_ && !insecure) require_local(names_.back().endpoint);
  }
}

ResolvedAgents Dialer::look_up(Instant now) {
  ResolvedAgents agents;
  for (Name& name : names_) {
    refresh(name, now);
    for (const Endpoint& address : name.addresses) {
      const AgentAddress agent{address, name.endpoint.host, name.is_default};
      // An address that is also spelled out is trusted.
      agents.addresses.emplace(address.name(), agent).first->second.is_default &= name.is_default;
    }
    agents.pending |= name.addresses.empty() && name.failure.empty();
    if (agents.failure.empty()) agents.failure = name.failure;
  }
  return agents;
}

void Dialer::refresh(Name& name, Instant now) {
  try {
    if (!name.pending.valid() && now >= name.refresh_at) {
      name.refresh_at = now + answer_lifetime;
      name.pending = resolver_(name.endpoint);
    }
    if (!name.pending.valid() || name.pending.wait_for(0s) != std::future_status::ready) return;
    name.addresses = numeric_endpoints(name.endpoint, name.pending.get());
    name.failure.clear();
  } catch (const ConnectionError& error) {
    name.failure = error.what();
  }
  name.pending = {};
}

GrpcStreams::Channel Dialer::dial(const AgentAddress& address) const {
  if (address.is_default && !certificates_) {
    auto socket = connect_if_trusted(address.endpoint);
    if (socket) return {adopt_channel(*std::move(socket))};
    if (socket.error().is_distrust && on_distrust) on_distrust(socket.error().reason);
    return {.failure = socket.error().reason};
  }
  return {open_channel(address.endpoint, certificates_.get(), address.server_name), certificates_};
}

}  // namespace precog
