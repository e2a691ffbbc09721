#include "proxy/forwarding/worker.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace precog::proxy {
namespace {

// One client's unhandled requests may take this share of the budget.
constexpr std::size_t backlogs_in_budget = 8;
constexpr std::size_t worth_returning = 32 << 20;

bool is_about(const Verdict& verdict, const Endpoint& server) {
  const std::string name = server.name();
  return verdict.shard == name || std::ranges::contains(verdict.aliases, name);
}

auto amounts(const std::vector<Counter>& counters) {
  return counters | std::views::transform(&Counter::get);
}

}  // namespace

std::size_t BufferBudget::total_used() const {
  return std::ranges::fold_left(amounts(used), std::size_t{0}, std::plus{});
}

Worker::Worker(std::size_t index, BufferBudget& budget)
    : index_{index}, budget_{budget}, thread_{std::bind_front(&Worker::run, this)} {}

void Worker::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "proxy");
  prctl(PR_SET_TIMERSLACK,
        1000);  // In nanoseconds. The default would double the loop's short sleeps.
  while (!stop.stop_requested()) {
    if (loop_.turn()) tick();
    for (Client* client : closed_) clients_.erase(client);
    closed_.clear();
  }
  clients_.clear();
  listeners_.clear();
  backends_.clear();
}

void Worker::configure(std::map<std::string, ListenerSettings> listeners) {
  loop_.post([this, listeners = std::move(listeners)] mutable { apply(std::move(listeners)); });
}

void Worker::apply(std::map<std::string, ListenerSettings> listeners) {
  is_drained_ = false;
  auto previous = std::exchange(listeners_, {});
  for (auto& [name, settings] : listeners) {
    auto& backend = previous[name].backend;
    const bool is_same = backend && backend->settings().server == settings.backend.server &&
                         backend->settings().tls.has_value() == settings.backend.tls.has_value();
    if (is_same) {
      backend->update(std::move(settings.backend));
      listeners_[name] = {std::move(backend), std::move(settings.tls)};
    } else {
      backends_.push_back(
          std::make_shared<Backend>(loop_, std::move(settings.backend), settings.stats));
      listeners_[name] = {backends_.back(), std::move(settings.tls)};
    }
  }
  for (const auto& [name, left] : previous) {
    for (Client* client : std::views::keys(clients_)) {
      if (&client->backend() == left.backend.get()) client->finish();
    }
  }
}

void Worker::add_client(std::string listener, Descriptor socket) {
  loop_.post([this, listener = std::move(listener), socket = std::move(socket)] mutable {
    const auto found = listeners_.find(listener);
    if (found == listeners_.end()) return;
    const auto& [backend, tls] = found->second;
    auto session = tls ? std::make_unique<TlsSession>(*tls, socket.get()) : nullptr;
    auto client = std::make_unique<Client>(backend, std::move(socket), std::move(session),
                                           budget_.limit / backlogs_in_budget,
                                           [this](Client& closed) { closed_.push_back(&closed); });
    clients_.emplace(client.get(), std::move(client));
  });
}

void Worker::follow(Verdict verdict) {
  loop_.post([this, verdict = std::move(verdict)] {
    for (const auto& backend : backends_) {
      if (!is_about(verdict, backend->settings().server)) continue;
      backend->gate().follow(verdict, loop_.now());
      backend->wake_waiters();
    }
  });
}

void Worker::tick() {
  for (const auto& backend : backends_) backend->tick();
  std::erase_if(backends_, [](const auto& backend) {
    return backend.use_count() == 1 && !backend->has_work();
  });
  is_drained_ = backends_.empty();
  if (client_trigger_.due(loop_.now())) {
    for (Client* client : std::views::keys(clients_)) client->tick();
  }
  enforce_budget();
}

// When the buffers of all workers pass the limit, the client that has the most is dropped.
void Worker::enforce_budget() {
  const std::size_t buffered = ByteQueue::thread_total();
  budget_.used[index_].set(static_cast<std::int64_t>(buffered));
  peak_buffered_ = std::max(peak_buffered_, buffered);
  if (peak_buffered_ > worth_returning && buffered < peak_buffered_ / 8) {
    malloc_trim(0);
    peak_buffered_ = buffered;
  }

  if (budget_.total_used() <= budget_.limit || clients_.empty())
    return budget_.largest_client[index_].set(0);
  Client& largest = *std::ranges::max(std::views::keys(clients_), {}, &Client::buffered);
  const auto size = static_cast<std::int64_t>(largest.buffered());
  // The first time, the other workers have not yet published theirs.
  const bool has_published = budget_.largest_client[index_].get() > 0;
  budget_.largest_client[index_].set(size);
  if (has_published && size >= std::ranges::max(amounts(budget_.largest_client))) largest.drop();
}

}  // namespace precog::proxy
