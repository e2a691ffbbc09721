#pragma once

#include <list>
#include <memory>

#include "tests/simulation/checker.h"

namespace precog::simulation {

// One attempt at a call, on its way to a server or waiting there.
struct Request {
  std::shared_ptr<CheckedCall> call;
  std::size_t server = 0;
  bool asking = false;
  bool readonly = false;
  bool is_probe = false;  // It stands in for the call, and changes nothing.
  Instant runs_from;      // Its turn in the queue.

  enum class State : std::uint8_t { pending, replied, connection_lost };
  State state = State::pending;
  std::string error;  // Of the reply, if it is one.
};

// The data path of all the servers. A request runs when its server next serves, even if its caller
// has given up or died by then.
class RedisServers {
 public:
  RedisServers(Environment& env, Checker& checker) : env_{env}, checker_{checker} {}

  void send(std::shared_ptr<Request> request) { pending_.push_back(std::move(request)); }
  void advance();
  // Whether a call of this scope, sent now, would be served within the deadline.
  bool serves_in_time(std::size_t server, Scope scope) const;

 private:
  // Returns whether the server is done with it.
  bool serve(Request& request);
  // What keeps the server from running calls of this scope.
  Refusal obstacle(std::size_t server, Scope scope) const;
  // The error with which the server refuses to run it, if there is one.
  std::string refusal_of(const Request& request);

  Environment& env_;
  Checker& checker_;
  std::list<std::shared_ptr<Request>> pending_;
};

}  // namespace precog::simulation
