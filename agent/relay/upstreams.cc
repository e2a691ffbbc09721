#include "agent/relay/upstreams.h"

#include <algorithm>
#include <format>
#include <utility>

#include "agent/agent_id.h"
#include "agent/log.h"
#include "agent/relay/lost_shard_detector.h"
#include "agent/this_host.h"
#include "common/clock.h"

namespace precog::agent {
namespace {

using Kind = Upstreams::Report::Kind;

// A silent stream is kept this long, so that an agent's short pause costs no new connection.
constexpr auto longest_silence = 3s;
constexpr auto review_interval = 500ms;
constexpr auto first_look_up_poll = 5ms;

}  // namespace

Upstreams::Upstreams(std::unique_ptr<Dialer> dialer, std::function<void()> on_mail)
    : on_mail_{std::move(on_mail)}, dialer_{std::move(dialer)}, thread_{[this] { run(); }} {}

Upstreams::~Upstreams() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  streams_.wake();
  thread_.join();
}

void Upstreams::replace(std::unique_ptr<Dialer> dialer) {
  const std::lock_guard lock{mutex_};
  next_dialer_ = std::move(dialer);
  streams_.wake();
}

Upstreams::Mail Upstreams::take_mail() {
  const std::lock_guard lock{mutex_};
  return {std::exchange(mail_.reports, {}), mail_.heard_nearby, mail_.heard_remote};
}

void Upstreams::run() {
  while (take_orders()) {
    if (const auto now = clock_now(); now >= review_at_) review(now);
    if (auto event = streams_.next(review_at_)) handle(std::move(*event));
  }
}

// Whether to go on.
bool Upstreams::take_orders() {
  const std::lock_guard lock{mutex_};
  if (next_dialer_) {
    dialer_ = std::move(next_dialer_);
    replaced_ = true;
    review_at_ = look_up_at_ = {};
  }
  return !stopping_;
}

void Upstreams::review(Instant now) {
  review_at_ = now + review_interval;
  if (now >= look_up_at_) look_up(now);
  review_at_ = std::min(review_at_, look_up_at_);
  for (auto& [name, peer] : peers_) {
    if (now >= peer.due) attend(peer);
    review_at_ = std::min(review_at_, peer.due);
  }
  const auto is_settled = [](const auto& peer) { return peer.second.settled; };
  if (!settled_ && !dialer_->awaits_first_answer() && std::ranges::all_of(peers_, is_settled)) {
    settled_ = true;
    report(Kind::settled, {});
  }
}

void Upstreams::look_up(Instant now) {
  dialer_->refresh(now);
  const bool complete = !dialer_->awaits_first_answer();
  look_up_at_ = now + (complete ? review_interval : first_look_up_poll);
  if (const auto failure = dialer_->failure();
      std::exchange(look_up_failure_, failure) != failure) {
    if (!failure.empty()) log::warn("upstream: " + failure);
  }
  const auto addresses = dialer_->addresses();
  std::optional<ThisHost> host;
  for (const auto& [name, address] : addresses) {
    const auto [peer, is_new] = peers_.try_emplace(name);
    peer->second.address = address;
    if (!is_new) continue;
    if (!host) host = describe_this_host({});
    peer->second.nearby = host->has(address.endpoint);
  }
  if (!complete) return;
  // DNS drops a dying host before its agent has said its last, so only a reload ends a live stream.
  const bool replaced = look_up_failure_.empty() && std::exchange(replaced_, false);
  for (auto entry = peers_.begin(); entry != peers_.end();) {
    Peer& peer = entry->second;
    if (addresses.contains(entry->first) || (peer.live && !replaced)) {
      ++entry;
      continue;
    }
    if (replaced) report(Kind::removed, peer);
    close(peer);
    entry = peers_.erase(entry);
  }
}

void Upstreams::attend(Peer& peer) {
  peer.due = Instant::max();
  if (peer.silent) return end(peer, "the agent fell silent");
  peer.stream = streams_.open(
      dialer_->dial(peer.address),
      {.heartbeat = upstream_heartbeat, .missed_heartbeats = missed_upstream_heartbeats});
  peer_by_stream_[peer.stream] = &peer;
}

void Upstreams::handle(Streams::Event event) {
  using Heard = Streams::Event::Kind;
  Peer& peer = *peer_by_stream_.at(event.stream);
  if (event.kind == Heard::update) {
    hear(peer, std::move(event.update));
  } else if (event.kind == Heard::ended) {
    end(peer, event.failure);
  } else if (!peer.live) {
    end(peer, "the agent does not answer");
  } else {
    peer.silent = true;
    schedule(peer, longest_silence);
    report(Kind::silent, peer);
  }
}

void Upstreams::hear(Peer& peer, Update update) {
  if (update.agent_id == agent_id()) {
    // One name may well stand for all relays. This one is no witness to its own hearing.
    close(peer);
    return settle(peer);
  }
  const bool is_first = !std::exchange(peer.live, true);
  const bool was_silent = std::exchange(peer.silent, false);
  if (is_first) {
    if (!std::exchange(peer.failure, {}).empty())
      log::info(std::format("upstream {} answers", peer.address.endpoint.name()));
    peer.backoff.reset();
    settle(peer);
  }
  peer.due = Instant::max();
  const auto is_own = [](const Verdict& verdict) { return verdict.source.empty(); };
  peer.watches = (peer.watches && !is_first) || std::ranges::any_of(update.verdicts, is_own);
  if (was_silent || !update.is_heartbeat()) report(Kind::update, peer, std::move(update));
  // Two relays that have lost the same network would otherwise vouch for each other.
  if (!peer.watches) return;
  const std::lock_guard lock{mutex_};
  (peer.nearby ? mail_.heard_nearby : mail_.heard_remote) = clock_now();
}

void Upstreams::end(Peer& peer, const std::string& failure) {
  close(peer);
  peer.silent = false;
  if (std::exchange(peer.live, false)) report(Kind::ended, peer);
  if (std::exchange(peer.failure, failure) != failure)
    log::warn(std::format("upstream {}: {}", peer.address.endpoint.name(), failure));
  schedule(peer, peer.backoff.next());
  settle(peer);
}

void Upstreams::settle(Peer& peer) {
  peer.settled = true;
  if (!settled_) review_at_ = {};
}

void Upstreams::close(Peer& peer) {
  streams_.close(peer.stream);
  peer_by_stream_.erase(std::exchange(peer.stream, 0));
}

void Upstreams::schedule(Peer& peer, Duration wait) {
  peer.due = clock_now() + wait;
  review_at_ = std::min(review_at_, peer.due);
}

void Upstreams::report(Kind kind, const Peer& peer, Update update) {
  const std::lock_guard lock{mutex_};
  if (mail_.reports.empty()) on_mail_();
  mail_.reports.push_back(
      {kind, peer.address.endpoint.name(), clock_now(), peer.nearby, std::move(update)});
}

}  // namespace precog::agent
