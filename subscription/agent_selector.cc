#include "subscription/agent_selector.h"

#include <algorithm>

namespace precog {
namespace {

using Kind = Streams::Event::Kind;

// After this long without a snapshot, the next agent is dialled as well.
constexpr auto head_start = 150ms;
constexpr auto look_up_poll = 5ms;
// Clients choose again now and then, or a relay that has restarted would never get its share back.
constexpr std::chrono::seconds shortest_stay = 5min;

}  // namespace

Instant AgentSelector::advance(Instant now) {
  if (now < dial_at_) return dial_at_;
  if (untried_.empty()) {
    dialer_.refresh(now);
    plan_round();
  }
  if (untried_.empty()) {
    if (attempts_.empty() && !dialer_.failure().empty()) failure_ = dialer_.failure();
    return dial_at_ = now + (dialer_.awaits_first_answer() ? look_up_poll : head_start);
  }
  const Dialer::Address& next = untried_.back();
  attempts_[streams_.open(dialer_.dial(next), request_)] = next.endpoint.name();
  untried_.pop_back();
  return dial_at_ = now + head_start;
}

void AgentSelector::note(const Streams::Event& event, Instant now) {
  if (event.kind == Kind::update) {
    if (event.stream == stream_) return;
    streams_.close(stream_);
    stream_ = event.stream;
    address_ = attempts_.extract(stream_).mapped();
    abandon_attempts();
    failure_.clear();
    backoff_.reset();
    const auto stay =
        shortest_stay + 2 * shortest_stay * std::uniform_int_distribution{0, 100}(random_) / 100;
    dial_at_ = has_choice() || dialer_.awaits_first_answer() ? now + stay : Instant::max();
    return;
  }
  streams_.close(event.stream);
  failure_ = event.kind == Kind::ended ? event.failure : "the agent fell silent";
  attempts_.erase(event.stream);
  if (event.stream == stream_) {
    stream_ = 0;
    plan_round();
    dial_at_ = has_choice() ? now : now + backoff_.next();
  } else {
    dial_at_ = untried_.empty() ? now + backoff_.next() : now;
  }
}

void AgentSelector::ask_again() {
  abandon_attempts();
  dial_at_ = {};
}

void AgentSelector::plan_round() {
  auto addresses = dialer_.addresses();
  for (const auto& [stream, address] : attempts_) addresses.erase(address);
  auto lost = stream_ == 0 ? addresses.extract(address_) : decltype(addresses)::node_type{};
  untried_.clear();
  for (const auto& [name, address] : addresses) untried_.push_back(address);
  std::ranges::shuffle(untried_, random_);
  if (lost) untried_.insert(untried_.begin(), lost.mapped());
}

void AgentSelector::abandon_attempts() {
  for (const auto& [stream, address] : attempts_) streams_.close(stream);
  attempts_.clear();
  untried_.clear();
}

}  // namespace precog
