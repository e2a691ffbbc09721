#include "agent/grpc_server.h"

#include <fmt/core.h>
#include <grpcpp/security/server_credentials.h>
#include <sys/stat.h>

#include <cstring>

#include "transport/descriptor.h"
#include "transport/resolve.h"

namespace precog::agent {
namespace {

constexpr int longest_request = 1 << 20;
constexpr int keepalive_ms = 30'000;
constexpr int shortest_client_ping_ms = 100;

[[noreturn]] void cannot_listen(const Endpoint& listen, std::string_view reason) {
  throw std::runtime_error{fmt::format("cannot listen on {}: {}", listen.name(), reason)};
}

// gRPC does not say why it failed, and would take over another agent's unix socket.
void check_address(const Endpoint& listen) {
  const SocketAddress address = resolve(listen).get().front();
  const Descriptor trial{socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  struct stat file{};
  if (listen.is_unix() && stat(listen.socket_path.c_str(), &file) == 0) {
    if (!S_ISSOCK(file.st_mode)) cannot_listen(listen, "another file is there");
    if (connect(trial.get(), address.get(), address.size) == 0) {
      cannot_listen(listen, std::strerror(EADDRINUSE));
    }
    return;
  }
  const int on = 1;
  setsockopt(trial.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(trial.get(), address.get(), address.size) != 0)
    cannot_listen(listen, std::strerror(errno));
}

}  // namespace

std::unique_ptr<grpc::Server> start_grpc_server(grpc::ServerBuilder& builder,
                                                const Endpoint& listen) {
  check_address(listen);
  builder.AddListeningPort(listen.name(), grpc::InsecureServerCredentials());
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_ms);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             shortest_client_ping_ms);
  builder.SetMaxReceiveMessageSize(longest_request);
  auto server = builder.BuildAndStart();
  if (!server) cannot_listen(listen, "gRPC could not start");
  return server;
}

}  // namespace precog::agent
