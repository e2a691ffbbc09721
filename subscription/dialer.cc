#include "subscription/dialer.h"

#include <utility>

#include "net/channel.h"
#include "net/connection_error.h"

namespace precog {
namespace {

constexpr auto answer_lifetime = 2s;

}  // namespace

Dialer::Dialer(const std::vector<std::string>& agents, const TlsFiles& tls, bool insecure,
               Resolver resolver)
    : certificates_{load_certificates(tls)}, resolver_{std::move(resolver)} {
  for (const auto& agent : agents) {
    names_.push_back({.endpoint = parse_agent_address(agent)});
    if (!certificates_ && !insecure) require_local(names_.back().endpoint);
  }
}

ResolvedAgents Dialer::look_up(Instant now) {
  ResolvedAgents agents;
  for (Name& name : names_) {
    refresh(name, now);
    for (const Endpoint& address : name.addresses)
      agents.addresses.emplace(address.name(), AgentAddress{address, name.endpoint.host});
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
  return {open_channel(address.endpoint, certificates_.get(), address.server_name), certificates_};
}

}  // namespace precog
