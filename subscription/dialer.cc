#include "subscription/dialer.h"

#include <algorithm>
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

void Dialer::refresh(Instant now) {
  for (Name& name : names_) {
    try {
      if (!name.asked.valid() && now >= name.ask_at) {
        name.ask_at = now + answer_lifetime;
        name.asked = resolver_(name.endpoint);
      }
      if (!name.asked.valid() || name.asked.wait_for(0s) != std::future_status::ready) continue;
      name.found = numeric_endpoints(name.endpoint, name.asked.get());
      name.failure.clear();
    } catch (const ConnectionError& error) {
      name.failure = error.what();
    }
    name.asked = {};
  }
}

std::map<std::string, Dialer::Address> Dialer::addresses() const {
  std::map<std::string, Address> all;
  for (const Name& name : names_) {
    for (const Endpoint& found : name.found)
      all.emplace(found.name(), Address{found, name.endpoint.host});
  }
  return all;
}

bool Dialer::awaits_first_answer() const {
  return std::ranges::any_of(
      names_, [](const Name& name) { return name.found.empty() && name.failure.empty(); });
}

std::string Dialer::failure() const {
  for (const Name& name : names_) {
    if (!name.failure.empty()) return name.failure;
  }
  return {};
}

Streams::Channel Dialer::dial(const Address& address) const {
  return {open_channel(address.endpoint, certificates_.get(), address.server_name), certificates_};
}

}  // namespace precog
