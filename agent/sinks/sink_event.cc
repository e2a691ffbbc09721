#include "agent/sinks/sink_event.h"

#include "common/printable.h"

namespace precog::agent {
namespace {

// A relay's verdicts are written by others, and may be of any length.
SinkEvent cleaned(SinkEvent event) {
  event.shard = printable(event.shard, 1024);
  if (auto* verdict = std::get_if<Verdict>(&event.content)) {
    verdict->shard = event.shard;
    verdict->aliases = {};
    verdict->cluster = printable(verdict->cluster, 128);
    verdict->cause = printable(verdict->cause, 64);
    verdict->evidence = printable(verdict->evidence, 400);
  }
  return event;
}

}  // namespace

void SinkEventQueue::add(SinkEvent event) {
  if (in_order_.size() < capacity) {
    in_order_.push_back(std::move(event));
  } else if (std::holds_alternative<models::Sample>(event.content)) {
    ++skipped_;
  } else {
    const auto [place, is_new] = overflow_.try_emplace(event.shard);
    place->second = std::move(event);
    if (!is_new) ++skipped_;
  }
}

void SinkEventQueue::read(const std::function<void(const SinkEvent&)>& reader) {
  for (SinkEvent& event : in_order_) reader(cleaned(std::move(event)));
  for (auto& [shard, event] : overflow_) reader(cleaned(std::move(event)));
  *this = {};
}

}  // namespace precog::agent
