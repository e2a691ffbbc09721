#include "proxy/forwarding/late_deletions.h"

#include <precog/gate_types.h>

#include <ranges>

#include "proxy/forwarding/upstream.h"

namespace precog::proxy {
namespace {

constexpr std::size_t most_late_bytes = 16 << 20;
constexpr Duration retry_refused_after = 10ms;

}  // namespace

bool LateDeletions::add(std::string_view request) {
  if (bytes_ + request.size() > most_late_bytes) return false;
  bytes_ += request.size();
  requests_.emplace_back(request);
  return true;
}

void LateDeletions::send(Upstream& upstream) {
  // While the server refuses, one is enough to find out when it stops.
  in_flight_ = was_refused_ ? 1 : requests_.size();
  for (const std::string& request : requests_ | std::views::take(in_flight_)) {
    upstream.send({.expect = Expect::late_deletion}, request);
  }
}

void LateDeletions::on_reply(std::string_view reply, Instant now) {
  --in_flight_;
  was_refused_ = reply.starts_with('-') && attempt_of_error(reply.substr(1)) != Attempt::answered;
  if (was_refused_) {
    requests_.push_back(std::move(requests_.front()));
    retry_at_ = now + retry_refused_after;
  } else {
    bytes_ -= requests_.front().size();
  }
  requests_.pop_front();
}

}  // namespace precog::proxy
