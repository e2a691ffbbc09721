#pragma once

#include <unordered_map>

#include "agent/alerts/alerter.h"
#include "agent/http/monitor.h"

namespace precog::agent {

// The outlets that are for people: the page with its metrics, and the alerts. Each runs only while
// its options ask for it.
class Lookout final : public Outlet {
 public:
  explicit Lookout(asio::io_context& loop) : loop_{loop} {}

  // Restarts those whose options have changed. If it throws, all stays as it was.
  void configure(const HttpOptions& http, const AlertOptions& alerts);

  void publish(const Verdict& verdict) override;
  void withdraw(const std::string& shard) override;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override;

 private:
  void move_monitor(const HttpOptions& http);
  void replace(std::shared_ptr<Outlet>& part, std::shared_ptr<Outlet> successor);

  asio::io_context& loop_;
  HttpOptions http_;
  AlertOptions alerts_;
  Deliveries deliveries_;
  std::shared_ptr<Outlet> monitor_;
  std::shared_ptr<Outlet> alerter_;
  Outlets running_;
  // For a part that starts late: a verdict that stands is not published again.
  std::unordered_map<std::string, Verdict> latest_;
};

}  // namespace precog::agent
