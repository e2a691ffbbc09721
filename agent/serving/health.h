#pragma once

#include <grpc/health/v1/health.pb.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>

#include <list>
#include <map>

#include "agent/serving/completion_handler.h"
#include "agent/serving/verdict_cache.h"

namespace precog::agent {

// Serves grpc.health.v1.Health on the publisher's thread. gRPC's own implementation can never
// forget a name, and its threads would compete with the publisher's while a cut goes out.
class Health final : public grpc::Service {
 public:
  explicit Health(const VerdictCache& cache);

  // Operations are started on the queue only between open() and close().
  void open(grpc::ServerCompletionQueue& queue);
  void close() { queue_ = nullptr; }
  // Call after the cache has changed the verdict that `name` refers to.
  void refresh(const std::string& name);

 private:
  using Response = grpc::health::v1::HealthCheckResponse;
  enum Method { check, watch };

  // On the wire, a unary answer is a stream of one message.
  struct Call {
    Method method{};
    grpc::ServerContext context;
    grpc::health::v1::HealthCheckRequest request;
    grpc::ServerAsyncWriter<Response> writer{&context};
    Response sent;
    CompletionHandler on_accepted;
    CompletionHandler on_written;
    CompletionHandler on_over;
    bool busy = true;
    bool over = false;
    std::list<Call>::iterator place;
    std::multimap<std::string, Call*>::iterator listing;
  };

  void await(Method method);
  void accept(Call& call, bool ok);
  void advance(Call& call);
  Response::ServingStatus status_of(const std::string& name) const;

  const VerdictCache& cache_;
  grpc::ServerCompletionQueue* queue_ = nullptr;
  std::list<Call> calls_;
  std::multimap<std::string, Call*> accepted_;  // By the name that each asks about.
};

}  // namespace precog::agent
