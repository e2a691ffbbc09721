#include "agent/board.h"

#include <algorithm>
#include <utility>

#include "proto/wire.h"

namespace precog::agent {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

milliseconds heartbeat_for(const v1::SubscribeRequest& request) {
  if (request.heartbeat_ms() == 0) return 250ms;
  return std::clamp<milliseconds>(milliseconds{request.heartbeat_ms()}, 10ms, 10s);
}

}  // namespace

const Board::Entry& Board::post(const Verdict& verdict, Instant now) {
  return entries_[verdict.shard] = {to_wire(verdict), now};
}

Backlog::Backlog(const v1::SubscribeRequest& request, const Board& board)
    : wanted_{request.shards().begin(), request.shards().end()},
      heartbeat_{heartbeat_for(request)} {
  auto unknown = wanted_;
  for (const auto& [shard, entry] : board.entries()) {
    note(entry);
    unknown.erase(shard);
    for (const auto& alias : entry.verdict.aliases()) unknown.erase(alias);
  }
  update_.set_snapshot(true);
  update_.set_heartbeat_ms(heartbeat_.count());
  for (const auto& name : unknown) update_.add_unknown_shards(name);
}

void Backlog::note(const Board::Entry& entry) {
  const auto is_wanted = [&](const std::string& name) { return wanted_.contains(name); };
  if (wanted_.empty() || is_wanted(entry.verdict.shard()) ||
      std::ranges::any_of(entry.verdict.aliases(), is_wanted)) {
    unsent_.insert(&entry);
  }
}

v1::Update Backlog::take(Board::Instant now) {
  for (const Board::Entry* entry : unsent_) {
    v1::Verdict& verdict = *update_.add_verdicts() = entry->verdict;
    // Waiting here must not lengthen a lease.
    const auto waited = std::chrono::floor<milliseconds>(now - entry->posted_at);
    verdict.set_lease_ms(std::max(milliseconds{verdict.lease_ms()} - waited, 0ms).count());
  }
  unsent_.clear();
  return std::exchange(update_, {});
}

}  // namespace precog::agent
