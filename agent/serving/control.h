#pragma once

#include <memory>

#include "agent/serving/security.h"
#include "agent/sinks/verdict_sink.h"
#include "models/sample.h"

namespace asio {
class io_context;
}
namespace grpc {
class Service;
}

namespace precog::agent {

// Serves precog.v1.Control. It stands between the sources of verdicts and all other sinks, so that
// subscribers, health checks and alerts all see a drain or a suspension.
class Control final : public VerdictSink {
 public:
  // The loop must not run once this is destroyed.
  Control(asio::io_context& loop, VerdictSink& next, const SecurityOptions& security);
  ~Control() override;

  grpc::Service* service();
  void set_admins(const std::vector<std::string>& admins);

  void publish(const Verdict& verdict) override;
  void withdraw(const std::string& shard) override;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override;

 private:
  class Impl;
  VerdictSink& next_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog::agent
