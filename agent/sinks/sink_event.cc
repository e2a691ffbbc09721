#include "agent/sinks/sink_event.h"

#include "common/printable.h"

namespace precog::agent {
namespace {

// A relay's verdicts are written by others, and may be of any length.
SinkEvent cleaned(SinkEvent news) {
  news.shard = printable(news.shard, 1024);
  if (auto* verdict = std::get_if<Verdict>(&news.content)) {
    verdict->shard = news.shard;
    verdict->aliases = {};
    verdict->cluster = printable(verdict->cluster, 128);
    verdict->cause = printable(verdict->cause, 64);
    verdict->evidence = printable(verdict->evidence, 400);
  }
  return news;
}

}  // namespace

void SinkEventQueue::add(SinkEvent news) {
  if (in_order_.size() < capacity) {
    in_order_.push_back(std::move(news));
  } else if (std::holds_alternative<models::Sample>(news.content)) {
    ++skipped_;
  } else {
    const auto [place, is_new] = last_words_.try_emplace(news.shard);
    place->second = std::move(news);
    if (!is_new) ++skipped_;
  }
}

void SinkEventQueue::read(const std::function<void(const SinkEvent&)>& reader) {
  for (SinkEvent& news : in_order_) reader(cleaned(std::move(news)));
  for (auto& [shard, news] : last_words_) reader(cleaned(std::move(news)));
  *this = {};
}

}  // namespace precog::agent
