#pragma once

#include <precog/verdict.h>

#include <memory>

#include "agent/serving/security.h"
#include "agent/sinks/verdict_sink.h"
#include "net/address.h"

namespace grpc {
class Service;
}

namespace precog::agent {

// The gRPC server. It has a thread of its own, so that no subscriber can delay a probe.
class Publisher final : public VerdictSink {
 public:
  // It serves `control` too, which must outlive it. Throws std::exception if it cannot listen.
  explicit Publisher(const Endpoint& listen, const SecurityOptions& security = {},
                     grpc::Service* control = nullptr);
  ~Publisher() override;

  // Subscribers wait until this is called, so that their snapshots hold every shard.
  void open();
  // From any thread; never blocks for long.
  void publish(const Verdict& verdict) override;
  void withdraw(const std::string& shard) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog::agent
