#include "tests/simulation/stream.h"

#include "agent/serving/verdict_cache.h"
#include "proto/wire.h"

namespace precog::simulation {
namespace {

using Kind = Streams::Event::Kind;

// With this many unread, the agent holds the rest back and sends only the latest.
constexpr std::size_t window = 16;
constexpr Duration snapshot_timeout = 3s;

}  // namespace

Stream::Stream(Stage& stage, Checker& checker, const Machine& agent, const Machine& reader,
               Streams::Request request)
    : stage_{stage},
      checker_{checker},
      agent_{agent},
      reader_{reader},
      request_{std::move(request)} {}

Stream::~Stream() = default;

void Stream::note(const std::vector<std::string>& names) {
  if (backlog_) backlog_->note(names);
}

void Stream::serve(const agent::VerdictCache& cache) {
  const Instant now = stage_.now;
  if (state_ == State::dialled && stage_.connects(agent_, reader_)) {
    v1::SubscribeRequest request;
    for (const auto& shard : request_.shards) request.add_shards(shard);
    backlog_ = std::make_unique<agent::PendingUpdates>(request, cache);
    state_ = State::serving;
  }
  if (!backlog_ || (backlog_->empty() && now < heartbeat_at_)) return;
  if (in_flight_.size() + arrived_.size() >= window) return;
  heartbeat_at_ = now + request_.heartbeat;
  Message message{from_wire(backlog_->take(now)), now + step};
  checker_.sent(agent_, message.update);
  if (const Path& path = stage_.path(agent_, reader_); now < path.slow_until) {
    message.due += stage_.dice.between(0s, path.lag);
    if (stage_.dice.one_in(4)) in_flight_.push_back(message);
  }
  in_flight_.push_back(std::move(message));
}

void Stream::sever(bool noticed) {
  if (state_ == State::closed) return;
  state_ = noticed ? State::ended : State::severed;
  backlog_.reset();
  in_flight_.clear();
}

void Stream::carry() {
  while (!in_flight_.empty() && in_flight_.front().due <= stage_.now &&
         stage_.connects(agent_, reader_)) {
    checker_.arrived(reader_, in_flight_.front().update,
                     std::min(silent_at_, stage_.now + longest_idle));
    arrived_.push_back(std::move(in_flight_.front().update));
    in_flight_.pop_front();
  }
}

void Stream::dial() {
  hang_up();
  state_ = stage_.is_dead(agent_) ? State::ended : State::dialled;
  silent_at_ = stage_.now + snapshot_timeout;
}

void Stream::hang_up() {
  sever(true);
  state_ = State::closed;
  arrived_.clear();
  silent_at_ = Instant::max();
}

std::optional<Streams::Event> Stream::read(const PauseDetector& pauses) {
  const Instant now = stage_.now;
  if (!arrived_.empty()) {
    Streams::Event event{.kind = Kind::update, .update = std::move(arrived_.front())};
    arrived_.pop_front();
    pauses.shorten_leases(event.update, now);
    silent_at_ = now + request_.missed_heartbeats * request_.heartbeat;
    return event;
  }
  if (state_ == State::ended && stage_.connects(agent_, reader_)) {
    hang_up();
    return Streams::Event{.kind = Kind::ended};
  }
  if (now < silent_at_ || now < pauses.caught_up_at()) return std::nullopt;
  silent_at_ = Instant::max();
  return Streams::Event{.kind = Kind::silent};
}

}  // namespace precog::simulation
