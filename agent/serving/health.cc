#include "agent/serving/health.h"

namespace precog::agent {

Health::Health(const VerdictCache& cache) : cache_{cache} {
  using grpc::internal::RpcServiceMethod;
  for (const char* name : {"/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"}) {
    AddMethod(new RpcServiceMethod{name, RpcServiceMethod::SERVER_STREAMING, nullptr});
  }
  for (const Method method : {check, watch}) MarkMethodAsync(method);
}

void Health::open(grpc::ServerCompletionQueue& queue) {
  queue_ = &queue;
  for (const Method method : {check, watch}) await(method);
}

void Health::refresh(const std::string& name) {
  for (auto [call, end] = accepted_.equal_range(name); call != end; ++call) advance(*call->second);
}

void Health::await(Method method) {
  Call& call = calls_.emplace_back();
  call.method = method;
  call.place = std::prev(calls_.end());
  call.on_accepted = [this, &call](bool ok) { accept(call, ok); };
  call.on_written = [this, &call](bool) {
    call.busy = false;
    advance(call);
  };
  call.on_over = [this, &call](bool) {
    call.over = true;
    advance(call);
  };
  call.context.AsyncNotifyWhenDone(&call.on_over);
  RequestAsyncServerStreaming(method, &call.context, &call.request, &call.writer, queue_, queue_,
                              &call.on_accepted);
}

void Health::accept(Call& call, bool ok) {
  // A call that never began is never reported over.
  if (!ok) {
    calls_.erase(call.place);
    return;
  }
  if (queue_ != nullptr) await(call.method);
  call.listing = accepted_.emplace(call.request.service(), &call);
  call.busy = false;
  advance(call);
}

void Health::advance(Call& call) {
  if (call.busy) return;
  if (call.over) {
    accepted_.erase(call.listing);
    calls_.erase(call.place);
    return;
  }
  const auto status = status_of(call.request.service());
  const bool must_send =
      call.method == watch ? status != call.sent.status() : call.sent.status() == Response::UNKNOWN;
  if (!must_send || queue_ == nullptr) return;
  call.busy = true;
  call.sent.set_status(status);
  if (call.method == watch) {
    call.writer.Write(call.sent, &call.on_written);
  } else if (status == Response::SERVICE_UNKNOWN) {
    call.writer.Finish({grpc::NOT_FOUND, "no such shard"}, &call.on_written);
  } else {
    call.writer.WriteAndFinish(call.sent, {}, grpc::Status::OK, &call.on_written);
  }
}

Health::Response::ServingStatus Health::status_of(const std::string& name) const {
  if (name.empty()) return Response::SERVING;  // The agent itself.
  const VerdictCache::Entry* entry = cache_.find(name);
  if (entry == nullptr) return Response::SERVICE_UNKNOWN;
  return entry->serving ? Response::SERVING : Response::NOT_SERVING;
}

}  // namespace precog::agent
