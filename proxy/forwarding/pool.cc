#include "proxy/forwarding/pool.h"

#include <algorithm>
#include <utility>

#include "proxy/forwarding/backend.h"

namespace precog::proxy {
namespace {

// A shared connection that has waited this long may be stuck behind one client's call, or be on a
// broken path. New calls then get another, unless several are waiting like this already.
constexpr Duration stuck_after = 250ms;
constexpr int most_stuck = 4;

}  // namespace

Pool::~Pool() {
  for (const auto& upstream : connections_) upstream->close();
}

const std::shared_ptr<Upstream>& Pool::shared(Lane lane) {
  static const std::shared_ptr<Upstream> none;
  return await_late_deletions() ? none : connection_of(lane);
}

const std::shared_ptr<Upstream>& Pool::connection_of(Lane lane) {
  auto& upstream = shared_[std::to_underlying(lane)];
  if (upstream && upstream->is_shared()) return upstream;
  upstream = take_idle_or_open();
  if (upstream) upstream->set_shared(true);
  return upstream;
}

std::shared_ptr<Upstream> Pool::lend(Forwarder& owner) {
  if (await_late_deletions()) return nullptr;
  auto upstream = take_idle_or_open();
  if (upstream) upstream->set_owner(&owner);
  return upstream;
}

std::shared_ptr<Upstream> Pool::take_idle_or_open() {
  while (!idle_.empty()) {
    auto upstream = std::move(idle_.back());
    idle_.pop_back();
    if (upstream->is_listed_as_idle()) return upstream;
  }
  return backend_.may_connect() ? open() : nullptr;
}

std::shared_ptr<Upstream> Pool::open() {
  auto upstream = backend_.connect(*this);
  if (upstream) connections_.push_back(upstream);
  return upstream;
}

void Pool::add_idle(std::shared_ptr<Upstream> upstream) {
  idle_.push_back(std::move(upstream));
  backend_.wake_waiters();
}

bool Pool::merge_lanes() {
  const auto open = std::ranges::find_if(shared_, [](const auto& upstream) {
    return upstream && upstream->is_shared() && upstream->is_ready();
  });
  if (open == shared_.end()) return false;
  shared_.fill(std::shared_ptr{*open});
  return true;
}

// Sends those that are due, and returns whether other calls must wait for them.
bool Pool::await_late_deletions() {
  if (late_deletions_.empty() || backend_.gate().holds(Scope::writes)) return false;
  const Instant now = backend_.loop().now();
  if (late_deletions_.is_due(now)) {
    const auto& previous = shared_[std::to_underlying(Lane::writes)];
    if (previous && previous->rejection() && !merge_lanes()) {
      late_deletions_.clear();
    } else if (const auto& upstream = connection_of(Lane::writes);
               upstream && upstream->is_ready()) {
      late_deletions_.send(*upstream);
    }
  }
  return late_deletions_.must_go_first(now);
}

void Pool::tick() {
  int stuck = 0;
  const auto is_stuck = [](const Upstream& upstream) {
    return upstream.is_ready() && !upstream.is_idle() && upstream.owner() == nullptr &&
           upstream.quiet_for() > stuck_after;
  };
  for (const auto& upstream : connections_) {
    upstream->tick();
    if (!upstream->is_shared() && is_stuck(*upstream)) ++stuck;
  }
  for (const auto& upstream : shared_) {
    if (upstream && is_stuck(*upstream) && stuck++ < most_stuck) upstream->set_shared(false);
  }
  await_late_deletions();
  const auto is_closed = [](const auto& upstream) { return upstream->is_closed(); };
  if (std::erase_if(connections_, is_closed) > 0) std::erase_if(idle_, is_closed);
}

bool Pool::has_expired() const {
  return !has_work() && std::ranges::all_of(connections_, [](const auto& upstream) {
    return upstream->owner() == nullptr && upstream->quiet_for() > Upstream::idle_timeout;
  });
}

bool Pool::has_work() const {
  return !late_deletions_.empty() || std::ranges::any_of(connections_, [](const auto& upstream) {
    return !upstream->is_idle();
  });
}

}  // namespace precog::proxy
