#pragma once

#include <mutex>
#include <thread>
#include <unordered_map>

#include "common/backoff.h"
#include "common/clock.h"
#include "subscription/dialer.h"

namespace precog::agent {

// A relay's streams, one to each address of its upstreams, all on one thread of their own.
class Upstreams {
 public:
  struct Report {
    enum class Kind {
      update,
      silent,
      ended,
      removed,  // It is no longer to be an upstream.
      settled,  // Each upstream has now sent its snapshot or failed. It names none.
    };
    Kind kind;
    std::string upstream;
    Instant at;
    bool nearby = false;  // Whether it is on this host.
    Update update;        // A heartbeat is reported only if it ends a silence.
  };

  struct Mail {
    std::vector<Report> reports;
    // When an upstream that watches shards last spoke.
    Instant heard_nearby = Instant::min();
    Instant heard_remote = Instant::min();
  };

  // `on_mail` is called on the thread when there comes to be a report to take.
  Upstreams(std::unique_ptr<Dialer> dialer, std::function<void()> on_mail);
  ~Upstreams();

  // Streams to addresses that stay are not disturbed.
  void replace(std::unique_ptr<Dialer> dialer);
  Mail take_mail();

 private:
  struct Peer {
    Dialer::Address address;
    bool nearby = false;
    bool settled = false;
    bool live = false;  // Whether its stream has had a snapshot.
    bool silent = false;
    bool watches = false;  // Whether it judges any shard itself.
    std::string failure;   // As last logged.
    Streams::Id stream = 0;
    Instant due;  // To dial, or to give up on a silence.
    Backoff backoff{50ms, 1s, std::random_device{}()};
  };

  void run();
  bool take_orders();
  void review(Instant now);
  void look_up(Instant now);
  void attend(Peer& peer);
  void handle(Streams::Event event);
  void hear(Peer& peer, Update update);
  void end(Peer& peer, const std::string& failure);
  void settle(Peer& peer);
  void close(Peer& peer);
  void schedule(Peer& peer, Duration wait);
  void report(Report::Kind kind, const Peer& peer, Update update = {});

  const std::function<void()> on_mail_;

  std::mutex mutex_;  // Guards the next three.
  Mail mail_;
  std::unique_ptr<Dialer> next_dialer_;
  bool stopping_ = false;

  std::unique_ptr<Dialer> dialer_;
  Streams streams_;
  std::map<std::string, Peer> peers_;
  std::unordered_map<Streams::Id, Peer*> peer_by_stream_;
  Instant review_at_;
  Instant look_up_at_;
  bool replaced_ = false;  // Whether the next full list of addresses removes the others.
  bool settled_ = false;
  std::string look_up_failure_;
  std::thread thread_;
};

}  // namespace precog::agent
