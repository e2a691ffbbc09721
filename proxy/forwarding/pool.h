#pragma once

#include <array>
#include <memory>
#include <vector>

#include "proxy/forwarding/late_deletions.h"
#include "proxy/forwarding/login.h"
#include "proxy/forwarding/login_queue.h"
#include "proxy/forwarding/upstream.h"

namespace precog::proxy {

// A write pause blocks a whole connection at its first write, so reads have one of their own.
enum class Lane : std::uint8_t { reads, writes };

// One thread's connections to one server, under one login.
class Pool {
 public:
  Pool(Backend& backend, Login login) : backend_{backend}, login_{std::move(login)} {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // These two may return a connection that is still opening, or null if none can be had now.
  const std::shared_ptr<Upstream>& shared(Lane lane);
  std::shared_ptr<Upstream> lend(Forwarder& owner);
  bool is_lane(const Upstream& upstream, Lane lane) const {
    return shared_[std::to_underlying(lane)].get() == &upstream && upstream.is_shared();
  }

  // For when the server takes no new connection under this login, as after a change of password.
  // Has both lanes use the one that is still open, and returns false if neither is.
  bool merge_lanes();

  LoginQueue& login_queue() { return login_queue_; }
  LateDeletions& late_deletions() { return late_deletions_; }

  // Opens a connection that belongs to nobody, even during an outage.
  std::shared_ptr<Upstream> open();
  void add_idle(std::shared_ptr<Upstream> upstream);
  void tick();

  const Login& login() const { return login_; }
  bool has_work() const;
  // Whether it has been unused for a while. Clients that connect for each request come back sooner.
  bool has_expired() const;

 private:
  std::shared_ptr<Upstream> take_idle_or_open();
  const std::shared_ptr<Upstream>& connection_of(Lane lane);
  bool await_late_deletions();

  Backend& backend_;
  const Login login_;
  std::vector<std::shared_ptr<Upstream>> connections_;  // All, until a tick after they close.
  std::array<std::shared_ptr<Upstream>, 2> shared_;
  std::vector<std::shared_ptr<Upstream>> idle_;  // Last in, first out, so that the rest expire.
  LateDeletions late_deletions_;
  LoginQueue login_queue_;
};

}  // namespace precog::proxy
