#pragma once

#include <precog/gate_types.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "client/store/pooled_connection.h"
#include "common/time.h"
#include "routing/concurrency_limiter.h"

namespace precog::client {

// The connections to one server. One whose call was abandoned stays open, so that timeouts cause no
// storm of reconnections, and carries no other call until its pending replies have been read.
// Thread-safe.
class ConnectionPool {
 public:
  struct Request {
    routing::TimeBudget budget;
    bool writes = false;
    bool blocks = false;  // It may wait at the server for data, which is no load on it.
    bool may_connect = true;
    // If it may not connect yet: when to stop waiting, with the refusal `connection`.
    std::optional<Instant> ask_again_at;
    bool goes_first = false;    // It is a trial, for which those in the queue may be waiting.
    bool optional = false;      // It has a fallback, or may be dropped.
    bool only_if_idle = false;  // It takes a connection that is ready now, or nothing.
  };

  // The use of one connection, which goes back to the pool when this is destroyed.
  class Lease {
   public:
    // Waits, first come first served.
    Lease(ConnectionPool& pool, const Request& request);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Reason refusal = Reason::none;                 // Otherwise `queue`, `cut` or `connection`.
    std::unique_ptr<PooledConnection> connection;  // If empty, the holder may open one.
    std::optional<Instant> sent_at;  // For the holder to set, if its latency should count.

   private:
    friend class ConnectionPool;
    ConnectionPool& pool_;
    const Request request_;
    bool granted_ = false;
    int in_flight_ = 0;
    std::shared_ptr<std::condition_variable> wakeup_;  // While it waits.
  };

  ConnectionPool(ConnectionSettings settings, int size);

  const ConnectionSettings& settings() const { return settings_; }

  // Sends every waiting call back to the gate, with the refusal `cut`.
  void release_waiters();
  // A connection could not be opened. Returns whether there are others to make do with for a while.
  bool stop_growing();

  // A lease's holder calls the first after connecting, so a restart always changes the count.
  void note_connected() { ++connections_made_; }
  std::int64_t connections_made() const { return connections_made_; }

 private:
  void acquire(Lease& lease);
  void release(Lease& lease);
  bool try_to_grant(Lease& lease, Instant now);
  bool find_connection(Lease& lease, Instant now);
  void serve_waiters(std::unique_lock<std::mutex>& lock, Instant now);
  int open_connections() const {
    return leased_ + static_cast<int>(idle_.size() + abandoned_.size());
  }

  const ConnectionSettings settings_;
  const int size_;
  std::atomic<std::int64_t> connections_made_{0};

  std::mutex mutex_;  // Guards the rest.
  routing::ConcurrencyLimiter limiter_;
  std::vector<std::unique_ptr<PooledConnection>> idle_;
  std::deque<std::unique_ptr<PooledConnection>> abandoned_;
  std::list<Lease*> waiters_;
  int leased_ = 0;
  int in_flight_ = 0;  // The leases that do not block.
  Instant grows_from_;
};

}  // namespace precog::client
