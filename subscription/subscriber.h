#pragma once

#include "subscription/agent_selector.h"
#include "subscription/verdict_table.h"

namespace precog {

// A Subscription's decisions: it fills a VerdictTable from the stream that an AgentSelector has
// chosen, and goes blind when there is none. It has no clock, socket or thread. Its owner calls
// dial(), waits for an event until next_due(), passes any to handle(), and calls expire().
class Subscriber {
 public:
  // `transport` must outlive it.
  Subscriber(Transport& transport, StreamRequest request, std::uint32_t seed)
      : selector_{transport, std::move(request), seed} {}

  // These two leave the table alone, so another thread may read it meanwhile.
  void dial(Instant now) { selector_.dial(now); }
  void resubscribe(std::vector<std::string> shards) { selector_.resubscribe(std::move(shards)); }

  // These two return the verdicts that changed or were renewed, in order.
  std::vector<Verdict> handle(const StreamEvent& event, Instant now);
  std::vector<Verdict> expire(Instant now);

  Instant next_due() const;
  const VerdictTable& table() const { return table_; }
  StreamId stream() const { return selector_.current(); }  // The one that it believes, or 0.
  const std::string& failure() const { return selector_.failure(); }

 private:
  AgentSelector selector_;
  VerdictTable table_;
  Instant blind_at_ = Instant::max();
};

}  // namespace precog
