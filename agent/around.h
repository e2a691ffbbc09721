#pragma once

#include <memory>
#include <vector>

#include "agent/around_options.h"
#include "agent/credentials.h"
#include "agent/outlet.h"

namespace asio {
class io_context;
}

namespace precog::agent {

// Watches job queues and PostgreSQL. They are read and judged on threads of their own, because a
// job must be parsed and libpq blocks on DNS; the loop is handed only the news.
class Around {
 public:
  // Throws std::invalid_argument. Both this and the destructor run on the loop's thread.
  Around(asio::io_context& loop, Outlet& outlet, const AroundOptions& options,
         const Credentials& credentials);
  Around(const Around&) = delete;
  // Withdraws all that it has published, unless the agent is stopping.
  ~Around();

 private:
  class Mailbox;
  std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace precog::agent
