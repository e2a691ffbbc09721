#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "agent/serving/security.h"
#include "transport/address.h"

namespace precog::agent {

// Adds the agent's limits to `builder`, and starts it on `listen`.
// Throws std::exception with the reason if it cannot listen there.
std::shared_ptr<grpc::Server> start_grpc_server(grpc::ServerBuilder& builder,
                                                const Endpoint& listen,
                                                const SecurityOptions& security = {});

}  // namespace precog::agent
