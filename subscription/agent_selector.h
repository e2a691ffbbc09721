#pragma once

#include <map>
#include <random>

#include "common/backoff.h"
#include "common/time.h"
#include "subscription/dialer.h"

namespace precog {

// Keeps one stream open to one of several agents that say the same. It tries them in random order,
// does not wait long for any, and gives up a working stream only once the next has its snapshot.
class AgentSelector {
 public:
  // All three must outlive it.
  AgentSelector(Dialer& dialer, Streams& streams, const Streams::Request& request)
      : dialer_{dialer}, streams_{streams}, request_{request} {}

  // Dials if it is time to. Returns when to call it again.
  Instant advance(Instant now);
  void note(const Streams::Event& event, Instant now);
  // The request has changed.
  void ask_again();

  Streams::Id stream() const { return stream_; }  // The one to believe, or 0.
  bool has_choice() const { return dialer_.addresses().size() > 1; }
  const std::string& failure() const { return failure_; }

 private:
  void plan_round();
  void abandon_attempts();

  Dialer& dialer_;
  Streams& streams_;
  const Streams::Request& request_;

  Streams::Id stream_ = 0;
  std::string address_;                          // Of `stream_`, or of the last one.
  std::map<Streams::Id, std::string> attempts_;  // With their addresses.
  std::vector<Dialer::Address> untried_;         // In this round, last first.
  Instant dial_at_;
  std::string failure_;
  Backoff backoff_{50ms, 1s, std::random_device{}()};
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace precog
