#pragma once

#include <shared_mutex>

#include "client/cache/delete_queue.h"
#include "client/store/redis_store.h"

namespace precog::client {

// Deletes the cached values that a failed write has left behind, as soon as their servers can. A
// delete that comes late or twice costs only a miss. Thread-safe.
class Invalidator {
 public:
  // Both must outlive this.
  Invalidator(const StoreOptions& options, RedisStore& redis) : options_{options}, redis_{redis} {}
  // Waits up to 2 s for the deletes that are left.
  ~Invalidator();

  // Has the route's primary delete the key. Returns false if the key had to be dropped.
  bool add(const Route& route, std::string_view key, std::string_view routing_key,
           Delivery delivery = Delivery::until_confirmed);
  // As in DeleteQueue. A null `server` stands for all.
  void cancel(const routing::Node* server, std::string_view key, Instant when);
  bool is_pending(const routing::Node* server, std::string_view key) const;
  void wait_for(std::string_view key, Instant deadline) const;

  // Whether no key is pending. It takes no lock until the first has been added.
  bool is_idle() const;
  // Whether a key was dropped so lately that its old value may still be cached.
  bool has_dropped_keys(const routing::Node* server) const;

 private:
  using Queue = std::shared_ptr<DeleteQueue>;

  static bool is_for(const DeleteQueue& queue, const routing::Node* server);
  std::vector<Queue> busy_queues(const routing::Node* server) const;
  DeleteQueue* queue_for(const Route& route);
  bool reroute(std::string_view key, std::string_view routing_key, Delivery delivery,
               const Server* from, bool redirected);

  const StoreOptions& options_;
  RedisStore& redis_;
  std::atomic<bool> used_{false};

  mutable std::shared_mutex mutex_;  // Guards the rest.
  std::vector<Queue> queues_;
  std::map<const routing::Node*, Instant> dropped_at_;  // Under null if keys may change servers.
  bool closed_ = false;
};

}  // namespace precog::client
