#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "common/time.h"

namespace precog::proxy {

class Upstream;

// The DELs and UNLINKs of one login whose clients could not wait for them. Each is kept until the
// server has run it, since a dropped invalidation would leave a stale cache.
class LateDeletions {
 public:
  // Returns false if too many are kept already.
  bool add(std::string_view request);

  bool empty() const { return requests_.empty(); }
  bool is_due(Instant now) const { return !empty() && in_flight_ == 0 && now >= retry_at_; }
  // Whether other calls must wait, so that none reads a deleted key or has its write deleted.
  bool must_go_first(Instant now) const { return in_flight_ > 0 || is_due(now); }

  void send(Upstream& upstream);
  void on_reply(std::string_view reply, Instant now);
  void on_lost() { in_flight_ = 0; }
  void clear() { *this = {}; }

 private:
  std::deque<std::string> requests_;  // Those in flight come first.
  std::size_t bytes_ = 0;
  std::size_t in_flight_ = 0;
  bool was_refused_ = false;
  Instant retry_at_;
};

}  // namespace precog::proxy
