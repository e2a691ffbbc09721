#pragma once

#include <memory>
#include <vector>

#include "agent/around/options.h"
#include "agent/outlet.h"
#include "agent/target.h"

namespace asio {
class io_context;
}

namespace precog {

// Also loads the files that the queues' addresses need.
void check(const AroundOptions& options, agent::TargetMaker& make_target);

}  // namespace precog

namespace precog::agent {

// Watches job queues and PostgreSQL. They are read and judged on threads of their own, because a
// job must be parsed and libpq blocks on DNS; the loop is handed only the news.
class Around {
 public:
  Around(asio::io_context& loop, Outlet& outlet);
  Around(const Around&) = delete;
  ~Around();

  // On the loop's thread. Sources that are unchanged carry on, and what the others have published
  // is withdrawn. Throws std::invalid_argument, and then changes nothing.
  void configure(const AroundOptions& options, TargetMaker make_target);

 private:
  class Mailbox;
  struct Running;

  asio::io_context& loop_;
  Outlet& outlet_;
  std::vector<Running> running_;
};

}  // namespace precog::agent
