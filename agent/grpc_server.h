#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "transport/address.h"

namespace precog::agent {

// Adds the agent's limits to `builder`, and starts it on `listen`.
// Throws std::runtime_error with the reason if it cannot listen there.
std::unique_ptr<grpc::Server> start_grpc_server(grpc::ServerBuilder& builder,
                                                const Endpoint& listen);

}  // namespace precog::agent
