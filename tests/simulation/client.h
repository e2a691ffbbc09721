#pragma once

#include <list>

#include "common/time.h"
#include "routing/forecast_cap.h"
#include "routing/shard_policy.h"
#include "subscription/verdict_table.h"
#include "tests/simulation/agent.h"

namespace precog::simulation {

// An application that makes calls of every kind. Its table, cap and policies are the product's,
// joined as a Subscription and a Gate join them.
class Client {
 public:
  // It uses the first `shards` shards.
  Client(Stage& stage, Checker& checker, const Machine& machine, const std::vector<Agent*>& agents,
         std::size_t shards);

  void advance();
  void kill();
  // Dials another agent, and keeps the stream that it has until that one answers.
  void choose_again() { dial_at_ = {}; }

  const Machine& machine() const { return machine_; }
  const Machine* agent() const { return current_ == nullptr ? nullptr : &current_->agent(); }
  std::size_t shards() const { return names_.size(); }
  Verdict verdict(std::size_t shard) const;
  const routing::ShardPolicy& policy(std::size_t shard) const { return process_->policies[shard]; }

 private:
  struct Process {
    PauseDetector pauses;
    routing::ForecastCap cap;
    VerdictTable table;
    std::vector<routing::ShardPolicy> policies;
    std::list<Call> calls;
    Instant wake_at;
    Instant blind_at = Instant::max();
  };

  void start();
  void listen();
  void handle(Stream& link, const Streams::Event& event);
  void follow(const std::vector<Verdict>& news);
  void begin_call();
  // Whether the call is over.
  bool pursue(Call& call);

  Stage& stage_;
  Checker& checker_;
  const Machine& machine_;
  std::vector<std::string> names_;
  std::vector<Stream*> links_;
  Stream* current_ = nullptr;
  std::size_t turn_ = 0;
  Instant dial_at_;
  std::optional<Process> process_;
};

}  // namespace precog::simulation
