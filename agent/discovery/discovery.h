#pragma once

#include <asio/steady_timer.hpp>

#include "agent/discovery/address_book.h"
#include "agent/discovery/scout.h"

namespace precog::agent {

// Works out which shards to watch, and says so again whenever that may have changed. It runs on
// the event loop.
class Discovery {
 public:
  using Listener = std::function<void(std::vector<ShardSpec>)>;

  // `on_ready` is called once, when every seed has answered or failed, or has had its time.
  Discovery(asio::io_context& loop, Outlet& outlet, Listener listener,
            std::function<void()> on_ready);

  // These throw std::invalid_argument for a bad address or file, and then change nothing.
  void configure(const AgentOptions& options);
  static void check(const AgentOptions& options);

 private:
  void tell();
  void tell_if_ready();
  void follow_names();

  asio::io_context& loop_;
  Outlet& outlet_;
  Listener listener_;
  std::function<void()> on_ready_;
  Instant ready_by_;
  asio::steady_timer timer_;

  AgentOptions options_;
  ThisHost host_;
  std::vector<Sighting> given_;
  std::map<std::string, std::unique_ptr<Scout>> scouts_;
  AddressBook addresses_;
};

}  // namespace precog::agent
