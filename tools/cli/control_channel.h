#pragma once

#include <expected>

#include "net/channel.h"
#include "subscription/transport.h"

namespace precog::cli {

struct ControlChannel {
  std::shared_ptr<grpc::Channel> grpc;
  // The agent's user, if it is at the default address and clients would not trust it there.
  std::string stranger;
};

// The channel on which to give an agent orders, or else why there is none. Without TLS, that is the
// control socket that goes with its address, where there is one.
std::expected<ControlChannel, std::string> open_control_channel(const AgentAddress& agent,
                                                                Certificates* certificates);

}  // namespace precog::cli
