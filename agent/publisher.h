#pragma once

#include <precog/verdict.h>

#include <memory>

#include "agent/outlet.h"
#include "transport/address.h"

namespace precog::agent {

// The gRPC server. It has a thread of its own, so that no subscriber can delay a probe.
class Publisher final : public Outlet {
 public:
  // Throws std::runtime_error if it cannot listen.
  explicit Publisher(const Endpoint& listen);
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
