#include "subscription/subscriber.h"

#include <algorithm>

namespace precog {
namespace {

// When there is another agent to fail over to, a lost agent's verdicts are kept for this long.
constexpr Duration failover_grace = 250ms;

}  // namespace

std::vector<Verdict> Subscriber::handle(const StreamEvent& event, Instant now) {
  const StreamId before = stream();
  selector_.handle(event, now);
  if (event.kind != StreamEvent::Kind::update) {
    if (event.stream == before)
      blind_at_ = selector_.has_alternative() ? now + failover_grace : now;
    return {};
  }
  if (event.stream != before) {
    table_.change_stream(selector_.request().shards);
    blind_at_ = Instant::max();
  }
  return table_.apply(event.update, now);
}

std::vector<Verdict> Subscriber::expire(Instant now) {
  auto changed = table_.lapse_leases(now);
  if (now >= blind_at_) {
    blind_at_ = Instant::max();
    changed.append_range(table_.lose_agent());
  }
  return changed;
}

Instant Subscriber::next_due() const {
  return std::min({selector_.next_dial(), table_.next_lapse(), blind_at_});
}

}  // namespace precog
