#include "tests/simulation/network.h"

#include <algorithm>

#include "agent/serving/verdict_cache.h"
#include "proto/wire.h"

namespace precog::simulation {
namespace {

// With this many messages unread, the agent holds the rest back and sends only the latest.
constexpr std::size_t flow_control_window = 16;

}  // namespace

Stream::Stream(Environment& env, Checker& checker, const Machine& agent, const Machine& reader,
               StreamRequest request)
    : env_{env},
      checker_{checker},
      agent_{agent},
      reader_{reader},
      request_{std::move(request)},
      state_{env.is_dead(agent) ? State::ended : State::dialled} {
  env_.streams[agent_.index].push_back(this);
}

Stream::~Stream() { std::erase(env_.streams[agent_.index], this); }

void Stream::mark_changed(const std::vector<std::string>& names) {
  if (pending_) pending_->note(names);
}

void Stream::serve(const agent::VerdictCache& cache, std::uint64_t agent_id) {
  const Instant now = env_.now;
  if (state_ == State::dialled && env_.connects(agent_, reader_)) {
    v1::SubscribeRequest request;
    for (const auto& shard : request_.shards) request.add_shards(shard);
    pending_ = std::make_unique<agent::PendingUpdates>(request, cache);
    state_ = State::serving;
  }
  if (!pending_ || (pending_->empty() && now < heartbeat_at_)) return;
  if (in_flight_.size() + arrived_.size() >= flow_control_window) return;
  heartbeat_at_ = now + request_.heartbeat;
  Message message{from_wire(pending_->take(now)), now + step};
  if (message.update.snapshot) message.update.agent_id = agent_id;
  checker_.sent(agent_, message.update);
  if (const Path& path = env_.path(agent_, reader_); now < path.slow_until) {
    message.due += env_.rng.between(0s, path.lag);
    if (env_.rng.one_in(4)) in_flight_.push_back(message);
  }
  in_flight_.push_back(std::move(message));
}

void Stream::sever(bool noticed) {
  state_ = noticed ? State::ended : State::severed;
  pending_.reset();
  in_flight_.clear();
}

void Stream::deliver() {
  while (!in_flight_.empty() && in_flight_.front().due <= env_.now &&
         env_.connects(agent_, reader_)) {
    checker_.arrived(reader_, in_flight_.front().update, timer.silent_at);
    arrived_.push_back(std::move(in_flight_.front().update));
    in_flight_.pop_front();
  }
}

std::optional<Update> Stream::read() {
  if (arrived_.empty()) return std::nullopt;
  Update update = std::move(arrived_.front());
  arrived_.pop_front();
  return update;
}

bool Stream::has_ended() const { return state_ == State::ended && env_.connects(agent_, reader_); }

SimulatedTransport::SimulatedTransport(Environment& env, Checker& checker, const Machine& reader,
                                       const std::vector<const Machine*>& agents)
    : env_{env}, checker_{checker}, reader_{reader}, silence_{env.now} {
  for (const Machine* agent : agents) {
    const Endpoint endpoint{.host = agent->name, .port = 6479};
    resolved_.addresses[endpoint.name()] = {endpoint};
  }
}

StreamId SimulatedTransport::open(const AgentAddress& agent, const StreamRequest& request) {
  const Machine& machine = *std::ranges::find(env_.machines, agent.endpoint.host, &Machine::name);
  const auto opened = streams_.try_emplace(++last_id_, env_, checker_, machine, reader_, request);
  opened.first->second.timer = silence_.on_open(request, env_.now);
  return last_id_;
}

std::optional<StreamEvent> SimulatedTransport::next(Instant until) {
  const Instant now = env_.now;
  const Instant due = std::min(until, silence_.next_check());
  auto event = read_any();
  if (!event && now < due) return std::nullopt;
  silence_.on_wake(due, now);
  if (!event) return silence_.find_silent(streams_, now);
  if (event->kind == StreamEvent::Kind::ended) {
    close(event->stream);
  } else {
    silence_.on_update(streams_.at(event->stream).timer, event->update, now);
  }
  return event;
}

std::optional<StreamEvent> SimulatedTransport::read_any() {
  for (auto& [id, stream] : streams_) {
    if (auto update = stream.read())
      return StreamEvent{StreamEvent::Kind::update, id, *std::move(update)};
    if (stream.has_ended()) return StreamEvent{StreamEvent::Kind::ended, id, {}, "it ended"};
  }
  return std::nullopt;
}

}  // namespace precog::simulation
