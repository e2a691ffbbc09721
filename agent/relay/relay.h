#pragma once

#include <asio/steady_timer.hpp>
#include <functional>
#include <memory>
#include <set>

#include "agent/lifetime.h"
#include "agent/relay/options.h"
#include "agent/relay/prober.h"
#include "agent/relay/verdict_merger.h"
#include "agent/sinks/verdict_sink.h"
#include "models/sample.h"

namespace precog::agent {

class UpstreamThread;

// Merges the verdicts of upstream agents with this agent's own, which it takes as a VerdictSink.
// With no upstreams it only passes those on.
class Relay final : public VerdictSink {
 public:
  // `on_ready` is called once, on the loop, when subscribers may be given a snapshot.
  Relay(asio::io_context& loop, VerdictSink& sink, std::function<void()> on_ready);
  ~Relay() override;

  // Upstreams that stay are not disturbed. Throws std::invalid_argument, and changes nothing.
  void configure(const RelayOptions& options, bool shadow);

  void publish(const Verdict& verdict) override;
  void withdraw(const std::string& shard) override;
  void observe(const std::string& shard, Instant now, const models::Sample& sample) override;

 private:
  void apply_own(Update update);
  void run();
  void apply_upstream_events();
  void probe(Instant now);
  void publish_changes(Instant now);

  asio::io_context& loop_;
  VerdictSink& sink_;
  std::function<void()> on_ready_;
  Instant ready_at_ = Instant::max();
  RelayOptions options_;
  VerdictMerger merger_;
  Prober prober_;
  std::set<std::string> warned_;  // Upstreams that sent local names.
  asio::steady_timer timer_;
  Instant armed_for_ = Instant::max();
  Lifetime lifetime_;
  std::unique_ptr<UpstreamThread> upstreams_;  // Last, because its thread uses the rest.
};

}  // namespace precog::agent
