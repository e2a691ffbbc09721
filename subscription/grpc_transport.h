#pragma once

#include <utility>

#include "subscription/dialer.h"
#include "subscription/grpc_streams.h"
#include "subscription/transport.h"

namespace precog {

// The Transport of the product: DNS and TLS from a Dialer, and Subscribe calls from GrpcStreams.
class GrpcTransport final : public Transport {
 public:
  explicit GrpcTransport(Dialer dialer) : dialer_{std::move(dialer)} {}

  ResolvedAgents look_up(Instant now) override { return dialer_.look_up(now); }
  StreamId open(const AgentAddress& agent, const StreamRequest& request) override {
    return streams_.open(dialer_.dial(agent), request);
  }
  void close(StreamId stream) override { streams_.close(stream); }

  // Streams that are open stay open.
  void set_dialer(Dialer dialer) { dialer_ = std::move(dialer); }
  // These two are as in GrpcStreams.
  std::optional<StreamEvent> next(Instant until) { return streams_.next(until); }
  void wake() { streams_.wake(); }

 private:
  Dialer dialer_;
  GrpcStreams streams_;
};

}  // namespace precog
