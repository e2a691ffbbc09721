#pragma once

#include <precog/gate_types.h>

#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "common/time.h"
#include "redis/blocking_connection.h"
#include "routing/concurrency_limiter.h"

namespace precog::client {

// The connections to one server. One whose call was abandoned stays open, so that timeouts cause no
// storm of reconnections, and carries no other call until the replies that it owes have been read.
// Thread-safe.
class Pool {
 public:
  struct Link {
    BlockingConnection connection;
    std::size_t owed = 0;
    std::size_t owed_from = 0;  // How many bytes it had received when it sent.
    bool owes_write = false;
    bool readonly = false;  // It has sent READONLY.
    Instant returned_at;
  };

  struct Request {
    routing::TimeBudget budget;
    bool writes = false;
    bool blocks = false;  // It may wait at the server for data, which is no load on it.
    bool may_connect = true;
    bool has_way_out = false;   // A fallback, or leave to be dropped.
    bool only_if_idle = false;  // It takes a connection that is ready now, or nothing.
  };

  // A place in the pool, given back on destruction with the link that it then holds.
  class Lease {
   public:
    // Waits, first come first served.
    Lease(Pool& pool, const Request& request);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Reason refusal = Reason::none;   // Otherwise `queue`, `cut` or `connection`, and no place.
    std::unique_ptr<Link> link;      // If empty, the holder may open one.
    std::optional<Instant> sent_at;  // For the holder to set, if its latency should count.

   private:
    friend class Pool;
    Pool& pool_;
    const Request request_;
    bool placed_ = false;
    int in_flight_ = 0;
    std::shared_ptr<std::condition_variable> turn_;  // While it waits.
  };

  Pool(ConnectionSettings settings, int size);

  const ConnectionSettings& settings() const { return settings_; }

  // Sends every waiting call back to the gate, with the refusal `cut`.
  void release_waiters();
  // A connection could not be opened. Returns whether there are others to make do with for a while.
  bool stop_growing();

 private:
  void acquire(Lease& lease);
  void give_back(Lease& lease);
  bool try_to_place(Lease& lease, Instant now);
  bool find_link(Lease& lease, Instant now);
  void serve_waiters(std::unique_lock<std::mutex>& lock, Instant now);
  int open_links() const { return leased_ + static_cast<int>(idle_.size() + owing_.size()); }

  const ConnectionSettings settings_;
  const int size_;

  std::mutex mutex_;  // Guards the rest.
  routing::ConcurrencyLimiter limiter_;
  std::vector<std::unique_ptr<Link>> idle_;
  std::deque<std::unique_ptr<Link>> owing_;
  std::list<Lease*> waiters_;
  int leased_ = 0;
  int in_flight_ = 0;  // The leases that do not block.
  Instant grows_from_;
};

}  // namespace precog::client
