#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "client/store/server.h"
#include "net/wakeup.h"

namespace precog::client {

// A key that may be a lock is deleted at most once, since a second DEL could hit its next holder.
enum class Delivery : std::uint8_t { until_confirmed, at_most_once };

// The keys that one server must still delete, and a thread that sends them until it has.
//
// They bypass the server's gate, and are sent without waiting for earlier replies. A stalled server
// then finds them in its socket as it wakes, before any reader has heard that the cut is over.
// Thread-safe.
class DeleteQueue {
 public:
  // Offered a key that the server has not deleted. Returns whether it has gone to another server.
  using Reroute = std::function<bool(std::string_view key, std::string_view routing_key,
                                     Delivery delivery, const Server* from, bool redirected)>;

  // With no server, keys only wait for `reroute` to take them. Throws std::system_error if the
  // process has no thread or descriptor left.
  DeleteQueue(std::shared_ptr<Server> server, Reroute reroute);

  // Returns false if the queue is full.
  bool add(std::string_view key, std::string_view routing_key, Delivery delivery);
  // The key was overwritten by a call that began at `when`, so earlier deletes are needless.
  void cancel(std::string_view key, Instant when);
  bool contains(std::string_view key) const;
  bool empty() const { return bytes_ == 0; }
  const Server* server() const { return server_.get(); }

  // Waits for the key to be deleted, but only while the server is answering.
  void wait_for(std::string_view key, Instant deadline) const;
  // Waits for all keys to be deleted, unless nothing listens at the server's address.
  void drain(Instant deadline) const;
  // Ends the thread. Keys that are left are never sent.
  void stop();

 private:
  struct Entry {
    std::string routing_key;
    Delivery delivery = Delivery::until_confirmed;
    Instant added_at;
    bool cancelled = false;
    bool added_since_sent = false;  // The DEL under way may have run too early for that.
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  // Whether to go on at once, or to wait for a server that should soon be back, or for longer.
  enum class Progress : std::uint8_t { going, stalled, refused };

  void run(const std::stop_token& stop);
  Progress exchange();
  void connect();
  void send_unsent();
  Progress take_reply(const Reply& reply);
  void start_over();
  void offer_unsent();
  void erase(Entries::iterator entry);

  const std::shared_ptr<Server> server_;
  const Reroute reroute_;
  const Wakeup wakeup_;
  std::atomic<std::size_t> bytes_{0};

  // The thread's own. Only it erases entries, so these iterators stay valid.
  std::unique_ptr<PooledConnection> connection_;
  std::deque<Entries::iterator> sent_;
  Instant heard_at_;  // The last reply, or the start of the wait for one.

  mutable std::mutex mutex_;  // Guards the rest.
  mutable std::condition_variable changed_;
  Entries entries_;
  std::deque<Entries::iterator> unsent_;
  Instant progress_at_;     // The last delete, or when the queue stopped being empty.
  bool rejecting_ = false;  // The last reply was an error, such as BUSY or LOADING.
  bool absent_ = false;     // The last connection was refused.

  std::jthread thread_;
};

}  // namespace precog::client
