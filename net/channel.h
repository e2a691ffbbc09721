#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/completion_queue.h>

#include <chrono>
#include <memory>

#include "common/descriptor.h"
#include "common/time.h"
#include "net/address.h"
#include "net/certificates.h"

namespace precog {

// Null if `files` names none, which means no TLS. Throws std::invalid_argument for a bad file.
std::shared_ptr<Certificates> load_certificates(const TlsFiles& files);

// Call before obeying an agent without TLS. Throws std::invalid_argument if it is on another host.
void require_local(const Endpoint& agent);

// A gRPC channel with a connection of its own, which goes straight to the agent whatever proxy the
// environment names. With `certificates` it uses TLS, with the files as they are now, and the agent
// must prove to be `server_name`: by default its host, or "localhost" on a unix socket.
std::shared_ptr<grpc::Channel> open_channel(const Endpoint& agent,
                                            Certificates* certificates = nullptr,
                                            const std::string& server_name = {});

// A channel without TLS over a socket that is connected already. It never connects again.
std::shared_ptr<grpc::Channel> adopt_channel(Descriptor connected);

// Why a call on such a channel failed, in a user's words.
std::string failure_reason(const grpc::Status& status, Certificates* certificates);

// gRPC takes only the wall clock as a C++ type, and that clock can be stepped.
gpr_timespec grpc_deadline(Instant deadline);

}  // namespace precog
