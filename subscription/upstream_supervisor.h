#pragma once

#include <map>
#include <unordered_map>

#include "subscription/transport.h"

namespace precog {

// A relay asks each upstream for a heartbeat this often, and takes two missed ones for silence.
inline constexpr std::chrono::milliseconds upstream_heartbeat{25};
inline constexpr int missed_upstream_heartbeats = 2;
inline constexpr Duration upstream_silence = missed_upstream_heartbeats * upstream_heartbeat;
// A new relay delays its first snapshot until it has tried every upstream, but for no longer than
// this, because its subscribers give up after 3 s.
inline constexpr Duration longest_relay_start = 1500ms;

struct UpstreamEvent {
  enum class Kind {
    update,
    silent,
    ended,
    removed,    // A reload has taken it out of the configuration.
    all_tried,  // Every upstream has now sent its snapshot or failed. Sent once, and names none.
  };
  Kind kind;
  std::string upstream;  // Its address.
  Instant at;
  bool nearby = false;  // Whether it is on this host.
  Update update;        // A heartbeat makes an event only if it ends a silence.
};

// Keeps a relay's streams open, one to each address of its upstreams. It has no clock, socket or
// thread. Its owner calls advance(), waits for an event until next_due(), and passes any to
// handle().
class UpstreamSupervisor {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;

    virtual bool is_nearby(const Endpoint& upstream) = 0;
    virtual void on_event(UpstreamEvent event) = 0;
    // An upstream that watches shards itself sent a message, so the network to it works. Follows
    // that message's event.
    virtual void on_contact(bool nearby, Instant at) = 0;
    virtual void log_failure(const std::string& /*line*/) {}
    virtual void log_recovery(const std::string& /*line*/) {}
  };

  // `transport` and `owner` must outlive it. `agent_id` is this relay's own.
  UpstreamSupervisor(Transport& transport, Owner& owner, std::uint64_t agent_id, std::uint32_t seed)
      : transport_{transport}, owner_{owner}, agent_id_{agent_id}, seed_{seed} {}

  // Looks names up, dials, and gives up on long silences. Does nothing before next_due().
  void advance(Instant now);
  Instant next_due() const { return due_; }
  void handle(StreamEvent event, Instant now);
  // The transport has a new list of names. Streams to addresses that stay are not disturbed.
  void reload();

 private:
  struct Upstream {
    AgentAddress address;
    Backoff backoff;
    bool nearby = false;
    bool tried = false;  // Whether it has ever sent a snapshot or failed.
    bool live = false;   // Whether its present stream has had a snapshot.
    bool silent = false;
    bool watches_shards = false;  // Or else it only relays.
    std::string failure;          // As last logged.
    StreamId stream = 0;
    Instant due;  // When to dial, or to give up on a silence.
  };

  void update_addresses(Instant now);
  void dial(Upstream& upstream);
  void receive(Upstream& upstream, Update update, Instant now);
  void fail(Upstream& upstream, const std::string& failure, Instant now);
  void mark_tried(Upstream& upstream);
  void close(Upstream& upstream);
  void schedule(Upstream& upstream, Instant due);
  void emit(UpstreamEvent::Kind kind, const Upstream& upstream, Instant now, Update update = {});

  Transport& transport_;
  Owner& owner_;
  const std::uint64_t agent_id_;
  const std::uint32_t seed_;

  std::map<std::string, Upstream> upstreams_;  // By address.
  std::unordered_map<StreamId, Upstream*> by_stream_;
  Instant due_;
  Instant look_up_at_;
  bool look_up_pending_ = true;
  std::string look_up_failure_;
  bool reloaded_ = false;  // Whether the next complete list of addresses removes all others.
  bool all_tried_ = false;
};

}  // namespace precog
