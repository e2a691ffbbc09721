#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "agent/serving/security.h"
#include "net/address.h"

namespace precog::agent {

class Acceptor;

// A running server with the agent's limits.
class GrpcServer {
 public:
  // Throws std::exception with the reason if it cannot listen there.
  GrpcServer(grpc::ServerBuilder& builder, const Endpoint& listen, const SecurityOptions& security);
  ~GrpcServer();

  // Cancels every call.
  void stop();

 private:
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> grpc_acceptor_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace precog::agent
