#include "net/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/security/credentials.h>

#include <format>

#include "common/clock.h"

namespace precog {
namespace {

// A snapshot is one message. This holds 100,000 shards with long names and evidence.
constexpr int longest_update = 64 << 20;

// gRPC gives the cause of a failed connection only as text.
std::string connection_failure(const std::string& message, bool tls) {
  const auto says = [&](const char* words) { return message.contains(words); };
  if (says("certificate verify failed")) {
    return "TLS failed: the agent's certificate is out of date, or not from a trusted authority";
  }
  if (says("not in peer certificate")) {
    return "TLS failed: the agent's certificate is not for the name that was dialled";
  }
  if (says("wrong version number")) return "TLS failed: the agent does not use TLS";
  if (says("Failed parsing HTTP/2") || says("http1.x server")) {
    return "what listens there does not speak gRPC; give the agent's --listen address";
  }
  if (says("Connection refused")) return "the connection was refused";
  if (says("No such file")) return "there is no such socket";
  if (says("failed to connect") && (says("closed") || says("reset") || says("Broken pipe"))) {
    return tls ? "the agent hung up; it may need a client certificate from an authority it trusts"
               : "the agent hung up; it may need TLS";
  }
  return message;
}

grpc::ChannelArguments channel_arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A shared connection would bring along gRPC's own backoff, which grows to two minutes.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Otherwise updates trigger bandwidth pings, which an agent must answer while it sends a cut.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetMaxReceiveMessageSize(longest_update);
  return arguments;
}

}  // namespace

std::shared_ptr<Certificates> load_certificates(const TlsFiles& files) {
  return files == TlsFiles{} ? nullptr : std::make_shared<Certificates>(files);
}

void require_local(const Endpoint& agent) {
  if (agent.is_local()) return;
  throw std::invalid_argument{
      agent.name() +
      " is beyond this machine, so its verdicts could be forged; use TLS, or set insecure"};
}

std::shared_ptr<grpc::Channel> open_channel(const Endpoint& agent, Certificates* certificates,
                                            const std::string& server_name) {
  grpc::ChannelArguments arguments = channel_arguments();
  const std::string target = agent.is_unix() ? agent.name() : "dns:///" + agent.name();
  if (certificates == nullptr) {
    return grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
  }
  if (!server_name.empty() || agent.is_unix()) {
    arguments.SetSslTargetNameOverride(server_name.empty() ? "localhost" : server_name);
  }
  const Pems pems = certificates->current().pems;
  return grpc::CreateCustomChannel(
      target, grpc::SslCredentials({pems.ca, pems.key, pems.certificate}), arguments);
}

std::shared_ptr<grpc::Channel> adopt_channel(Descriptor connected) {
  return grpc::CreateCustomInsecureChannelFromFd("localhost", connected.release(),
                                                 channel_arguments());
}

std::string failure_reason(const grpc::Status& status, Certificates* certificates) {
  if (status.error_code() == grpc::CANCELLED) return "the agent fell silent or stopped";
  if (status.error_code() != grpc::UNAVAILABLE) return status.error_message();
  const std::string reason = connection_failure(status.error_message(), certificates != nullptr);
  const std::string problem = certificates != nullptr ? certificates->current().problem : "";
  return problem.empty() ? reason : std::format("{} ({})", reason, problem);
}

gpr_timespec grpc_deadline(Instant deadline) {
  const std::chrono::nanoseconds left = deadline - clock_now();
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(left.count(), GPR_TIMESPAN));
}

}  // namespace precog
