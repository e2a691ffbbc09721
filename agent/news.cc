#include "agent/news.h"

#include "transport/printable.h"

namespace precog::agent {
namespace {

// A relay's verdicts are written by others, and may be of any length.
News cleaned(News news) {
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

void NewsQueue::add(News news) {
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

void NewsQueue::read(const std::function<void(const News&)>& reader) {
  for (News& news : in_order_) reader(cleaned(std::move(news)));
  for (auto& [shard, news] : last_words_) reader(cleaned(std::move(news)));
  *this = {};
}

}  // namespace precog::agent
