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

constexpr std::size_t most_late_deletion_bytes = 16 << 20;

}  // namespace

Pool::~Pool() {
  for (const auto& upstream : connections_) upstream->close();
}

const std::shared_ptr<Upstream>& Pool::shared(Lane lane) {
  if (late_deletions_.empty()) return connection_of(lane);
  // A read must not overtake the deletion of its key.
  send_late_deletions();
  return connection_of(backend_.gate().holds(Scope::writes) ? lane : Lane::writes);
}

const std::shared_ptr<Upstream>& Pool::connection_of(Lane lane) {
  auto& upstream = shared_[std::to_underlying(lane)];
  if (upstream && upstream->is_shared()) return upstream;
  upstream = take_idle_or_open();
  if (upstream) upstream->set_shared(true);
  return upstream;
}

std::shared_ptr<Upstream> Pool::lend(Forwarder& owner) {
  send_late_deletions();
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

bool Pool::delete_later(std::string_view request) {
  if (late_deletion_bytes_ + request.size() > most_late_deletion_bytes) return false;
  late_deletion_bytes_ += request.size();
  late_deletions_.emplace_back(request);
  return true;
}

void Pool::send_late_deletions() {
  if (late_deletions_.empty() || backend_.gate().holds(Scope::writes)) return;
  auto& previous = shared_[std::to_underlying(Lane::writes)];
  if (!previous || !previous->rejection()) {
    const auto& upstream = connection_of(Lane::writes);
    if (!upstream || !upstream->is_ready()) return;
    for (const std::string& request : late_deletions_) upstream->send({}, request);
  }
  late_deletions_ = {};
  late_deletion_bytes_ = 0;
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
  send_late_deletions();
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
