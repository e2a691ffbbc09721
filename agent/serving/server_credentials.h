#pragma once

#include <grpcpp/security/server_credentials.h>

#include "agent/serving/security.h"

namespace precog::agent {

// Each handshake uses the files as they then are. The result must outlive the server.
// Throws std::invalid_argument for a bad file.
std::shared_ptr<grpc::ServerCredentials> server_credentials(const SecurityOptions& security);

}  // namespace precog::agent
