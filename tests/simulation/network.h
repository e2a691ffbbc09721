#pragma once

#include <deque>
#include <map>
#include <memory>

#include "subscription/silence_detector.h"
#include "tests/simulation/checker.h"

namespace precog::agent {
class PendingUpdates;
class VerdictCache;
}  // namespace precog::agent

// The model that takes the place of gRPC and DNS.
namespace precog::simulation {

// One Subscribe call. A message may be late, come twice, or be lost together with the rest of its
// stream. Like gRPC a stream keeps order, so messages overtake each other only on different
// streams. For as long as it exists, it is listed in Environment::streams.
class Stream {
 public:
  Stream(Environment& env, Checker& checker, const Machine& agent, const Machine& reader,
         StreamRequest request);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  // The agent's end.
  void mark_changed(const std::vector<std::string>& names);
  void serve(const agent::VerdictCache& cache, std::uint64_t agent_id);
  // Whatever is in flight is lost. Unless `noticed`, the reader gets only silence.
  void sever(bool noticed);

  // The network's step.
  void deliver();

  // The reader's end.
  std::optional<Update> read();
  bool has_ended() const;

  SilenceTimer timer;

 private:
  enum class State { dialled, serving, severed, ended };

  struct Message {
    Update update;
    Instant due;
  };

  Environment& env_;
  Checker& checker_;
  const Machine& agent_;
  const Machine& reader_;
  const StreamRequest request_;

  State state_;
  std::unique_ptr<agent::PendingUpdates> pending_;
  Instant heartbeat_at_;
  std::deque<Message> in_flight_;
  std::deque<Update> arrived_;
};

// One process's streams. It uses the product's SilenceDetector just as GrpcStreams does.
class SimulatedTransport final : public Transport {
 public:
  SimulatedTransport(Environment& env, Checker& checker, const Machine& reader,
                     const std::vector<const Machine*>& agents);

  ResolvedAgents look_up(Instant /*now*/) override { return resolved_; }
  StreamId open(const AgentAddress& agent, const StreamRequest& request) override;
  void close(StreamId stream) override { streams_.erase(stream); }

  // The event, if any, that a process which sleeps until `until` gets in this step.
  std::optional<StreamEvent> next(Instant until);

 private:
  std::optional<StreamEvent> read_any();

  Environment& env_;
  Checker& checker_;
  const Machine& reader_;
  ResolvedAgents resolved_;
  std::map<StreamId, Stream> streams_;
  StreamId last_id_ = 0;
  SilenceDetector silence_;
};

}  // namespace precog::simulation
