#pragma once

#include <precog/v1/verdicts.pb.h>
#include <precog/verdict.h>

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <unordered_set>

namespace precog::agent {

// The latest verdict of each shard, ready to send.
class Board {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  struct Entry {
    v1::Verdict verdict;
    Instant posted_at;
  };

  // The entry stays where it is for as long as the board lives.
  const Entry& post(const Verdict& verdict, Instant now);
  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  std::map<std::string, Entry> entries_;
};

// What one subscriber has yet to hear. It holds each shard at most once, however slowly they read.
class Backlog {
 public:
  Backlog(const v1::SubscribeRequest& request, const Board& board);

  void note(const Board::Entry& entry);
  bool empty() const { return unsent_.empty() && !update_.snapshot(); }
  v1::Update take(Board::Instant now);

  std::chrono::milliseconds heartbeat() const { return heartbeat_; }

 private:
  std::unordered_set<std::string> wanted_;  // Empty means all.
  std::chrono::milliseconds heartbeat_;
  struct ByShard {
    bool operator()(const Board::Entry* a, const Board::Entry* b) const {
      return a->verdict.shard() < b->verdict.shard();
    }
  };
  std::set<const Board::Entry*, ByShard> unsent_;
  v1::Update update_;
};

}  // namespace precog::agent
