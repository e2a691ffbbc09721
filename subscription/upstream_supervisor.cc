#include "subscription/upstream_supervisor.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

namespace precog {
namespace {

// A silent stream is kept this long, so that an agent's short pause costs no new connection.
constexpr Duration longest_silence = 3s;
constexpr Duration look_up_interval = 500ms;

}  // namespace

void UpstreamSupervisor::advance(Instant now) {
  if (now < due_) return;
  if (now >= look_up_at_) update_addresses(now);
  due_ = look_up_at_;
  for (auto& [name, upstream] : upstreams_) {
    if (now >= upstream.due) {
      upstream.silent ? fail(upstream, "the agent fell silent", now) : dial(upstream);
    }
    due_ = std::min(due_, upstream.due);
  }
  if (all_tried_ || look_up_pending_) return;
  all_tried_ = std::ranges::all_of(upstreams_ | std::views::values, &Upstream::tried);
  if (all_tried_) owner_.on_event({.kind = UpstreamEvent::Kind::all_tried, .at = now});
}

void UpstreamSupervisor::handle(StreamEvent event, Instant now) {
  Upstream& upstream = *by_stream_.at(event.stream);
  if (event.kind == StreamEvent::Kind::update) {
    receive(upstream, std::move(event.update), now);
  } else if (event.kind == StreamEvent::Kind::ended) {
    fail(upstream, event.failure, now);
  } else if (!upstream.live) {
    fail(upstream, "the agent does not answer", now);
  } else {
    upstream.silent = true;
    schedule(upstream, now + longest_silence);
    emit(UpstreamEvent::Kind::silent, upstream, now);
  }
}

void UpstreamSupervisor::reload() {
  reloaded_ = true;
  due_ = look_up_at_ = {};
}

void UpstreamSupervisor::update_addresses(Instant now) {
  const auto [addresses, pending, failure] = transport_.look_up(now);
  look_up_pending_ = pending;
  look_up_at_ = now + (pending ? pending_look_up_interval : look_up_interval);
  if (std::exchange(look_up_failure_, failure) != failure && !failure.empty())
    owner_.log_failure("upstream: " + failure);
  for (const auto& [name, address] : addresses) {
    if (const auto known = upstreams_.find(name); known != upstreams_.end()) {
      known->second.address = address;
      continue;
    }
    const auto seed = static_cast<std::uint32_t>(seed_ ^ std::hash<std::string>{}(name));
    upstreams_.emplace(name,
                       Upstream{address, redial_backoff(seed), owner_.is_nearby(address.endpoint)});
  }
  if (pending) return;
  // DNS drops a dying host before its agent has sent its last verdicts, so only a reload ends a
  // live stream.
  const bool reloaded = failure.empty() && std::exchange(reloaded_, false);
  for (auto entry = upstreams_.begin(); entry != upstreams_.end();) {
    Upstream& upstream = entry->second;
    if (addresses.contains(entry->first) || (upstream.live && !reloaded)) {
      ++entry;
      continue;
    }
    if (reloaded) emit(UpstreamEvent::Kind::removed, upstream, now);
    close(upstream);
    entry = upstreams_.erase(entry);
  }
}

void UpstreamSupervisor::dial(Upstream& upstream) {
  upstream.due = Instant::max();
  upstream.stream = transport_.open(
      upstream.address,
      {.heartbeat = upstream_heartbeat, .missed_heartbeats = missed_upstream_heartbeats});
  by_stream_[upstream.stream] = &upstream;
}

void UpstreamSupervisor::receive(Upstream& upstream, Update update, Instant now) {
  if (update.agent_id == agent_id_) {
    // The relay has dialled itself, as happens when one name stands for all relays. That stream
    // proves nothing about the network, so it is closed and not dialled again.
    close(upstream);
    return mark_tried(upstream);
  }
  const bool was_silent = std::exchange(upstream.silent, false);
  if (!std::exchange(upstream.live, true)) {
    if (!std::exchange(upstream.failure, {}).empty())
      owner_.log_recovery(std::format("upstream {} answers", upstream.address.endpoint.name()));
    upstream.backoff.reset();
    upstream.watches_shards = false;
    mark_tried(upstream);
  }
  upstream.due = Instant::max();
  const auto is_own = [](const Verdict& verdict) { return verdict.source.empty(); };
  upstream.watches_shards = upstream.watches_shards || std::ranges::any_of(update.verdicts, is_own);
  if (was_silent || !update.is_heartbeat())
    emit(UpstreamEvent::Kind::update, upstream, now, std::move(update));
  // A mere relay does not count. Otherwise two that are cut off together would each take the
  // other's heartbeats as proof that the network works.
  if (upstream.watches_shards) owner_.on_contact(upstream.nearby, now);
}

void UpstreamSupervisor::fail(Upstream& upstream, const std::string& failure, Instant now) {
  close(upstream);
  upstream.silent = false;
  if (std::exchange(upstream.live, false)) emit(UpstreamEvent::Kind::ended, upstream, now);
  if (std::exchange(upstream.failure, failure) != failure)
    owner_.log_failure(std::format("upstream {}: {}", upstream.address.endpoint.name(), failure));
  schedule(upstream, now + upstream.backoff.next());
  mark_tried(upstream);
}

void UpstreamSupervisor::mark_tried(Upstream& upstream) {
  upstream.tried = true;
  if (!all_tried_) due_ = {};
}

void UpstreamSupervisor::close(Upstream& upstream) {
  transport_.close(upstream.stream);
  by_stream_.erase(std::exchange(upstream.stream, 0));
}

void UpstreamSupervisor::schedule(Upstream& upstream, Instant due) {
  upstream.due = due;
  due_ = std::min(due_, due);
}

void UpstreamSupervisor::emit(UpstreamEvent::Kind kind, const Upstream& upstream, Instant now,
                              Update update) {
  owner_.on_event(
      {kind, upstream.address.endpoint.name(), now, upstream.nearby, std::move(update)});
}

}  // namespace precog
