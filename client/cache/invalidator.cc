#include "client/cache/invalidator.h"

#include <algorithm>
#include <array>

#include "common/clock.h"

namespace precog::client {
namespace {

constexpr Duration longest_drain = 2s;

}  // namespace

Invalidator::~Invalidator() {
  // A key may move to another queue during the first pass.
  const Instant deadline = clock_now() + longest_drain;
  for (int pass = 0; pass < 2; ++pass) {
    for (const Queue& queue : busy_queues(nullptr)) queue->drain(deadline);
  }
  {
    const std::lock_guard lock{mutex_};
    closed_ = true;
  }
  for (const Queue& queue : queues_) queue->stop();
}

bool Invalidator::add(const Route& route, std::string_view key, std::string_view routing_key,
                      Delivery delivery) {
  const std::lock_guard lock{mutex_};
  used_ = true;
  DeleteQueue* queue = closed_ ? nullptr : queue_for(route);
  if (queue != nullptr && queue->add(key, routing_key, delivery)) return true;
  dropped_at_[options_.shards.empty() ? nullptr : route.primary] = clock_now();
  return false;
}

void Invalidator::cancel(const routing::Node* server, std::string_view key, Instant when) {
  for (const Queue& queue : busy_queues(server)) queue->cancel(key, when);
}

bool Invalidator::is_pending(const routing::Node* server, std::string_view key) const {
  // No key moves meanwhile, so none is missed between two queues.
  const std::shared_lock lock{mutex_};
  return std::ranges::any_of(
      queues_, [&](const Queue& queue) { return is_for(*queue, server) && queue->contains(key); });
}

void Invalidator::wait_for(std::string_view key, Instant deadline) const {
  for (const Queue& queue : busy_queues(nullptr)) queue->wait_for(key, deadline);
}

bool Invalidator::is_idle() const { return busy_queues(nullptr).empty(); }

bool Invalidator::has_dropped_keys(const routing::Node* server) const {
  if (!used_) return false;
  const std::shared_lock lock{mutex_};
  return std::ranges::any_of(dropped_at_, [&](const auto& drop) {
    const auto& [from, when] = drop;
    return (server == nullptr || from == nullptr || from == server) &&
           std::chrono::floor<std::chrono::milliseconds>(clock_now() - when) <= options_.cache_ttl;
  });
}

bool Invalidator::is_for(const DeleteQueue& queue, const routing::Node* server) {
  return server == nullptr || queue.server() == server;
}

std::vector<Invalidator::Queue> Invalidator::busy_queues(const routing::Node* server) const {
  std::vector<Queue> busy;
  if (!used_) return busy;
  const std::shared_lock lock{mutex_};
  std::ranges::copy_if(queues_, std::back_inserter(busy), [&](const Queue& queue) {
    return is_for(*queue, server) && !queue->empty();
  });
  return busy;
}

// Null if the process has no thread or descriptor for a new queue. The lock must be held.
DeleteQueue* Invalidator::queue_for(const Route& route) try {
  auto server = redis_.registry().find(route.name);
  const auto found = std::ranges::find(queues_, server.get(), &DeleteQueue::server);
  if (found != queues_.end()) return found->get();
  // The queues of former primaries would otherwise pile up. An empty one is not in reroute().
  std::erase_if(queues_, [](const Queue& queue) {
    return queue->empty() && queue->server() != nullptr && queue->server()->deposed();
  });
  const auto reroute = std::bind_front(&Invalidator::reroute, this);
  return queues_.emplace_back(std::make_shared<DeleteQueue>(std::move(server), reroute)).get();
} catch (const std::system_error&) {
  return nullptr;
}

bool Invalidator::reroute(std::string_view key, std::string_view routing_key, Delivery delivery,
                          const Server* from, bool redirected) {
  if (!options_.shards.empty()) return false;
  if (redirected) {
    // An ordinary call follows redirects, and makes the store look at the topology again.
    const std::array<std::string_view, 2> del{"DEL", key};
    const bool repeatable = delivery == Delivery::until_confirmed;
    const auto call =
        redis_.begin_call(Scope::writes, {.deadline = 250ms, .repeatable = repeatable});
    const Result result = redis_.run(routing_key, del, call);
    return result.answered() || (!repeatable && result.status == Result::Status::unknown);
  }
  const auto table = redis_.registry().snapshot();
  const Route& route = table->router.route(routing_key);
  return route.primary != from && add(route, key, routing_key, delivery);
}

}  // namespace precog::client
