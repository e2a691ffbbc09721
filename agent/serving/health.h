#pragma once

#include <memory>
#include <optional>
#include <string>

namespace grpc {
class Service;
}

namespace precog::agent {

// grpc.health.v1.Health. The one that comes with gRPC can never forget a name.
class Health {
 public:
  Health();
  ~Health();  // Only after the server that serves it.

  grpc::Service* service();
  // Nothing makes the name unknown. From any thread.
  void set(const std::string& name, std::optional<bool> serving);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog::agent
