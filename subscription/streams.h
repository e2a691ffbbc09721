#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/time.h"
#include "proto/update.h"

namespace grpc {
class Channel;
}

namespace precog {

class Certificates;

// Any number of Subscribe calls on one completion queue, driven by the thread that calls next().
// The callback API would not do: in gRPC 1.51 its threads sleep for 100 ms after each idle second.
class Streams {
 public:
  using Id = std::uint64_t;  // Never 0.

  struct Channel {
    std::shared_ptr<grpc::Channel> grpc;
    std::shared_ptr<Certificates> certificates;  // If it has any; they help to explain a failure.
  };

  struct Request {
    std::vector<std::string> shards;
    std::chrono::milliseconds heartbeat{};
    int missed_heartbeats = 3;  // How many make a silence.
  };

  struct Event {
    // A silent stream stays open and may speak again. One that has ended is gone.
    enum class Kind { update, silent, ended };
    Kind kind;
    Id stream;
    // Leases leave out any time that the update may have spent waiting for this process.
    Update update;
    std::string failure;  // Why it ended, for people.
  };

  Streams();
  ~Streams();

  Id open(const Channel& channel, const Request& request);
  // No more events come from it.
  void close(Id stream);

  // Nothing if `until` comes first, or wake() is called. A pause of this process is no silence.
  std::optional<Event> next(Instant until);
  // The one member that any thread may call.
  void wake();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog
