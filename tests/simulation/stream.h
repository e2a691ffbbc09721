#pragma once

#include <deque>
#include <memory>

#include "common/time.h"
#include "subscription/pause_detector.h"
#include "subscription/streams.h"
#include "tests/simulation/checker.h"

namespace precog::agent {
class PendingUpdates;
class VerdictCache;
}  // namespace precog::agent

namespace precog::simulation {

// A subscriber wakes this often even with no stream to listen to.
inline constexpr Duration longest_idle = 500ms;

// One subscriber's stream to one agent, in place of gRPC. A message may be late, come twice, or be
// lost together with the rest of its stream. Like gRPC it keeps order, so messages overtake each
// other by way of two links.
class Stream {
 public:
  Stream(Stage& stage, Checker& checker, const Machine& agent, const Machine& reader,
         Streams::Request request);
  ~Stream();

  const Machine& agent() const { return agent_; }

  // The agent's end.
  void note(const std::vector<std::string>& names);
  void serve(const agent::VerdictCache& cache);
  // Whatever is on its way is lost. Unless `noticed`, the reader hears only silence.
  void sever(bool noticed);

  // The network's step.
  void carry();

  // The reader's end.
  void dial();
  void hang_up();
  bool is_open() const { return state_ != State::closed; }
  Instant silent_at() const { return silent_at_; }
  std::optional<Streams::Event> read(const PauseDetector& pauses);

 private:
  enum class State { closed, dialled, serving, severed, ended };

  struct Message {
    Update update;
    Instant due;
  };

  Stage& stage_;
  Checker& checker_;
  const Machine& agent_;
  const Machine& reader_;
  const Streams::Request request_;

  State state_ = State::closed;
  std::unique_ptr<agent::PendingUpdates> backlog_;
  Instant heartbeat_at_;
  std::deque<Message> in_flight_;
  std::deque<Update> arrived_;
  Instant silent_at_ = Instant::max();
};

}  // namespace precog::simulation
