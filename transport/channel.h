#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/completion_queue.h>

#include <chrono>
#include <memory>

#include "transport/address.h"

namespace precog {

// A gRPC channel with a connection of its own, which goes straight to the agent whatever proxy the
// environment names.
std::shared_ptr<grpc::Channel> open_channel(const Endpoint& agent);

// gRPC takes only the wall clock as a C++ type, and that clock can be stepped.
gpr_timespec grpc_deadline(std::chrono::steady_clock::time_point deadline);

}  // namespace precog
