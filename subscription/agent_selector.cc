#include "subscription/agent_selector.h"

#include <ranges>
#include <utility>

namespace precog {
namespace {

// After this long without a snapshot, the next agent is dialled as well.
constexpr Duration dial_next_after = 150ms;
// Clients choose again now and then, or a relay that has restarted would never get its share back.
constexpr Duration shortest_rebalance_interval = 5min;
constexpr Duration longest_rebalance_interval = 15min;

}  // namespace

AgentSelector::AgentSelector(Transport& transport, StreamRequest request, std::uint32_t seed)
    : transport_{transport},
      request_{std::move(request)},
      backoff_{redial_backoff(seed)},
      random_{~seed} {}

void AgentSelector::dial(Instant now) {
  if (now < dial_at_) return;
  if (untried_.empty()) {
    agents_ = transport_.look_up(now);
    plan_round();
  }
  dial_at_ = now + dial_next_after;
  if (untried_.empty()) {
    if (attempts_.empty() && !agents_.failure.empty()) failure_ = agents_.failure;
    if (agents_.pending) dial_at_ = now + pending_look_up_interval;
    return;
  }
  attempts_[transport_.open(untried_.back(), request_)] = untried_.back().endpoint.name();
  untried_.pop_back();
}

void AgentSelector::handle(const StreamEvent& event, Instant now) {
  if (event.kind == StreamEvent::Kind::update) {
    if (event.stream != current_) switch_to(event.stream, now);
    return;
  }
  transport_.close(event.stream);
  failure_ = event.kind == StreamEvent::Kind::ended ? event.failure : "the agent fell silent";
  attempts_.erase(event.stream);
  if (event.stream == current_) {
    current_ = 0;
    plan_round();
    dial_at_ = has_alternative() ? now : now + backoff_.next();
  } else {
    dial_at_ = untried_.empty() ? now + backoff_.next() : now;
  }
}

void AgentSelector::resubscribe(std::vector<std::string> shards) {
  request_.shards = std::move(shards);
  abandon_attempts();
  dial_at_ = {};
}

void AgentSelector::switch_to(StreamId stream, Instant now) {
  transport_.close(std::exchange(current_, stream));
  address_ = attempts_.extract(stream).mapped();
  abandon_attempts();
  failure_.clear();
  backoff_.reset();
  dial_at_ = has_alternative() || agents_.pending
                 ? now + random_.between(shortest_rebalance_interval, longest_rebalance_interval)
                 : Instant::max();
}

// Shuffles the addresses that are not being dialled. An agent that was just lost is tried last.
void AgentSelector::plan_round() {
  auto addresses = agents_.addresses;
  for (const auto& [stream, address] : attempts_) addresses.erase(address);
  auto lost = current_ == 0 ? addresses.extract(address_) : decltype(addresses)::node_type{};
  untried_.assign_range(addresses | std::views::values);
  random_.shuffle(untried_);
  if (lost) untried_.insert(untried_.begin(), lost.mapped());
}

void AgentSelector::abandon_attempts() {
  for (const auto& [stream, address] : attempts_) transport_.close(stream);
  attempts_.clear();
  untried_.clear();
}

}  // namespace precog
