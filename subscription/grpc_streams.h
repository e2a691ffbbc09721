#pragma once

#include <memory>
#include <optional>

#include "subscription/transport.h"

namespace grpc {
class Channel;
}

namespace precog {

class Certificates;

// Any number of Subscribe calls on one completion queue, driven by the thread that calls next().
// The callback API would not do: in gRPC 1.51 its threads sleep for 100 ms after each idle second.
class GrpcStreams {
 public:
  struct Channel {
    std::shared_ptr<grpc::Channel> grpc;
    std::shared_ptr<Certificates> certificates;  // If it has any; they help to explain a failure.
    std::string failure;  // Why there is no `grpc`. A stream on it ends at once, for this reason.
  };

  GrpcStreams();
  ~GrpcStreams();

  StreamId open(const Channel& channel, const StreamRequest& request);
  // No more events come from it.
  void close(StreamId stream);

  // Waits for an event. Returns nothing if `until` comes first, or wake() is called.
  std::optional<StreamEvent> next(Instant until);
  // The one member that any thread may call.
  void wake();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog
