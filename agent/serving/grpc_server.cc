#include "agent/serving/grpc_server.h"

#include <grpcpp/server_context.h>
#include <grpcpp/server_posix.h>
#include <grpcpp/support/server_interceptor.h>

#include <atomic>
#include <format>

#include "agent/log.h"
#include "agent/serving/acceptor.h"
#include "agent/serving/control_socket.h"
#include "agent/serving/server_credentials.h"
#include "common/clock.h"

namespace precog::agent {
namespace {

constexpr int longest_request = 1 << 20;
constexpr int keepalive_ms = 30'000;
constexpr int shortest_client_ping_ms = 100;
constexpr int longest_handshake_ms = 10'000;
constexpr int longest_idle_ms = 60'000;
constexpr int most_health_watches = 10'000;
constexpr int most_reflection_streams = 16;  // Each holds a thread.

using grpc::experimental::Interceptor;
using GrpcAcceptor = grpc::experimental::ExternalConnectionAcceptor;

// Cancels the calls of one of gRPC's own services, which have no limit, when too many are open.
class CallLimit final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  CallLimit(std::string_view method_prefix, int most) : prefix_{method_prefix}, most_{most} {}

  Interceptor* CreateServerInterceptor(grpc::experimental::ServerRpcInfo* call) override {
    if (!std::string_view{call->method()}.starts_with(prefix_)) return nullptr;
    return new OpenCall{*this, *call->server_context()};
  }

 private:
  class OpenCall final : public Interceptor {
   public:
    OpenCall(const CallLimit& limit, grpc::ServerContextBase& context)
        : open_{limit.open_}, context_{context}, refused_{++*open_ > limit.most_} {}
    ~OpenCall() override { --*open_; }

    void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
      using enum grpc::experimental::InterceptionHookPoints;
      if (refused_ && batch->QueryInterceptionHookPoint(POST_RECV_INITIAL_METADATA)) {
        context_.TryCancel();
      }
      batch->Proceed();
    }

   private:
    std::shared_ptr<std::atomic<int>> open_;
    grpc::ServerContextBase& context_;
    bool refused_;
  };

  std::string_view prefix_;
  int most_;
  std::shared_ptr<std::atomic<int>> open_ = std::make_shared<std::atomic<int>>();
};

void limit_own_services(grpc::ServerBuilder& builder) {
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> limits;
  limits.push_back(
      std::make_unique<CallLimit>("/grpc.health.v1.Health/Watch", most_health_watches));
  limits.push_back(std::make_unique<CallLimit>("/grpc.reflection.", most_reflection_streams));
  builder.experimental().SetInterceptorCreators(std::move(limits));
}

// Logs one of gRPC's messages in 10 s at most. It would otherwise write a line for each failed
// handshake, on the thread that delivers verdicts.
void log_rate_limited(gpr_log_func_args* entry) {
  static std::atomic<Instant> next{};
  Instant due = next;
  const Instant now = clock_now();
  if (now >= due && next.compare_exchange_strong(due, now + 10s)) {
    log::warn(std::format("gRPC: {}", entry->message));
  }
}

}  // namespace

GrpcServer::GrpcServer(grpc::ServerBuilder& builder, const Endpoint& listen,
                       const SecurityOptions& security)
    : credentials_{server_credentials(security)},
      acceptor_{std::make_unique<Acceptor>(listen, !security.serves_tls())} {
  gpr_set_log_function(log_rate_limited);
  grpc_acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_ms);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             shortest_client_ping_ms);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, longest_handshake_ms);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, longest_idle_ms);
  limit_own_services(builder);
  builder.SetMaxReceiveMessageSize(longest_request);
  server_ = builder.BuildAndStart();
  if (!server_) throw std::runtime_error{"gRPC could not start"};
  acceptor_->open([this, has_tls = security.serves_tls()](int listening, int accepted) {
    // gRPC names only these connections "fd:N", which is how the Control service knows them. It
    // cannot look at the descriptor itself, which may be another caller's by then.
    const auto caller = has_tls ? std::nullopt : peer_identity(accepted);
    if (caller && may_give_orders(*caller, own_identity())) {
      return grpc::AddInsecureChannelFromFd(server_.get(), accepted);
    }
    GrpcAcceptor::NewConnectionParameters connection{.listener_fd = listening, .fd = accepted};
    grpc_acceptor_->HandleNewConnection(&connection);
  });
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::stop() {
  acceptor_.reset();  // First, since a stopped server neither serves nor closes what it is handed.
  server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
}

}  // namespace precog::agent
