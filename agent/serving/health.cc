#include "agent/serving/health.h"

#include <grpc/health/v1/health.pb.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/service_type.h>

#include <map>
#include <mutex>
#include <utility>

namespace precog::agent {
namespace {

using Request = grpc::health::v1::HealthCheckRequest;
using Response = grpc::health::v1::HealthCheckResponse;
using Status = Response::ServingStatus;

}  // namespace

class Health::Impl : public grpc::Service {
 public:
  Impl() {
    using grpc::internal::RpcMethod;
    using grpc::internal::RpcServiceMethod;
    AddMethod(new RpcServiceMethod{"/grpc.health.v1.Health/Check", RpcMethod::NORMAL_RPC, nullptr});
    AddMethod(
        new RpcServiceMethod{"/grpc.health.v1.Health/Watch", RpcMethod::SERVER_STREAMING, nullptr});
    MarkMethodCallback(0, new grpc::internal::CallbackUnaryHandler<Request, Response>{
                              [this](auto* context, const Request* request, Response* response) {
                                return check(*context->DefaultReactor(), *request, *response);
                              }});
    MarkMethodCallback(1, new grpc::internal::CallbackServerStreamingHandler<Request, Response>{
                              [this](auto*, const Request* request) {
                                return new Watch{*this, request->service()};
                              }});
  }

  void set(const std::string& name, Status status) {
    const std::lock_guard lock{mutex_};
    statuses_[name] = status;
    if (status == Response::SERVICE_UNKNOWN) statuses_.erase(name);
    for (auto [watch, end] = watches_.equal_range(name); watch != end; ++watch)
      watch->second->advance();
  }

 private:
  // It deletes itself when its call is over.
  class Watch : public grpc::ServerWriteReactor<Response> {
   public:
    Watch(Impl& health, const std::string& name) : health_{health} {
      const std::lock_guard lock{health_.mutex_};
      place_ = health_.watches_.emplace(name, this);
      advance();
    }

    // With the mutex held.
    void advance() {
      const Status status = health_.status_of(place_->first);
      if (busy_ || (!over_ && status == sent_.status())) return;
      busy_ = true;
      sent_.set_status(status);
      over_ ? Finish(grpc::Status::CANCELLED) : StartWrite(&sent_);
    }

    void OnWriteDone(bool ok) override {
      const std::lock_guard lock{health_.mutex_};
      busy_ = false;
      over_ = over_ || !ok;
      advance();
    }

    void OnCancel() override {
      const std::lock_guard lock{health_.mutex_};
      over_ = true;
      advance();
    }

    void OnDone() override {
      const std::lock_guard lock{health_.mutex_};
      health_.watches_.erase(place_);
      delete this;
    }

   private:
    Impl& health_;
    std::multimap<std::string, Watch*>::iterator place_;
    Response sent_;
    bool busy_ = false;  // Writing, or finished.
    bool over_ = false;
  };

  grpc::ServerUnaryReactor* check(grpc::ServerUnaryReactor& reactor, const Request& request,
                                  Response& response) {
    const std::lock_guard lock{mutex_};
    response.set_status(status_of(request.service()));
    const bool known = response.status() != Response::SERVICE_UNKNOWN;
    reactor.Finish(known ? grpc::Status::OK : grpc::Status{grpc::NOT_FOUND, "no such shard"});
    return &reactor;
  }

  Status status_of(const std::string& name) const {
    const auto found = statuses_.find(name);
    return found == statuses_.end() ? Response::SERVICE_UNKNOWN : found->second;
  }

  std::mutex mutex_;
  std::map<std::string, Status> statuses_{{"", Response::SERVING}};  // "" is the agent itself.
  std::multimap<std::string, Watch*> watches_;
};

Health::Health() : impl_{std::make_unique<Impl>()} {}
Health::~Health() = default;
grpc::Service* Health::service() { return impl_.get(); }

void Health::set(const std::string& name, std::optional<bool> serving) {
  if (!serving) return impl_->set(name, Response::SERVICE_UNKNOWN);
  impl_->set(name, *serving ? Response::SERVING : Response::NOT_SERVING);
}

}  // namespace precog::agent
