#pragma once

#include <map>

#include "subscription/transport.h"

namespace precog {

// Keeps one stream open to one of several agents that serve the same shards. It tries them in
// random order, does not wait long for any, and closes a working stream only once the next has its
// snapshot. Time is passed in.
class AgentSelector {
 public:
  // `transport` must outlive it.
  AgentSelector(Transport& transport, StreamRequest request, std::uint32_t seed);

  // Does nothing before next_dial().
  void dial(Instant now);
  Instant next_dial() const { return dial_at_; }
  void handle(const StreamEvent& event, Instant now);
  // Starts to replace the current stream with one that asks for these shards.
  void resubscribe(std::vector<std::string> shards);

  StreamId current() const { return current_; }  // The stream to believe, or 0.
  const StreamRequest& request() const { return request_; }
  bool has_alternative() const { return agents_.addresses.size() > 1; }
  const std::string& failure() const { return failure_; }

 private:
  void switch_to(StreamId stream, Instant now);
  void plan_round();
  void abandon_attempts();

  Transport& transport_;
  StreamRequest request_;
  Backoff backoff_;
  Random random_;

  ResolvedAgents agents_;
  StreamId current_ = 0;
  std::string address_;  // Of `current_`, or of the last stream that was.
  // Streams with no snapshot yet, and their addresses.
  std::map<StreamId, std::string> attempts_;
  std::vector<AgentAddress> untried_;  // In this round. The last is dialled first.
  Instant dial_at_;
  std::string failure_;
};

}  // namespace precog
