#include "proxy/listeners.h"

#include <algorithm>
#include <ranges>

namespace precog::proxy {

std::map<std::string, ListenerSettings> listener_settings(const ProxyOptions& options) {
  check_listeners(options);
  std::map<std::string, ListenerSettings> all;
  for (const ListenerOptions& listener : options.listeners) {
    const RedisAddress server = parse_redis_address(listener.redis);
    ListenerSettings& settings = all[parse_listen_address(listener.listen).name()];
    settings.backend = {.server = server.endpoint, .hold = listener.hold};
    if (server.tls) settings.backend.tls.emplace(options.credentials.tls);
    if (!listener.tls.certificate.empty()) {
      settings.tls.emplace(listener.tls, TlsContext::Side::server);
    }
  }
  return all;
}

Listeners::Listeners(std::size_t threads) : budget_{threads} {
  for (std::size_t i = 0; i < threads; ++i)
    workers_.push_back(std::make_unique<Worker>(i, budget_));
}

void Listeners::configure(const ProxyOptions& options) {
  auto settings = listener_settings(options);
  std::map<std::string, std::unique_ptr<agent::Acceptor>> added;
  for (const std::string& name : std::views::keys(settings)) {
    if (acceptors_.contains(name)) continue;
    added[name] = std::make_unique<agent::Acceptor>(parse_listen_address(name),
                                                    /*with_control_sockets=*/false);
  }

  const auto is_gone = [&](const auto& entry) { return !settings.contains(entry.first); };
  std::erase_if(acceptors_, is_gone);
  budget_.limit = options.buffer_limit;
  const std::scoped_lock lock{mutex_};
  std::erase_if(stats_, is_gone);
  for (const auto& [index, worker] : std::views::enumerate(workers_)) {
    for (auto& [name, listener] : settings) {
      if (added.contains(name)) stats_[name].push_back(std::make_shared<Stats>());
      listener.stats = stats_[name][index];
    }
    worker->configure(settings);
  }
  for (const auto& [name, acceptor] : added) {
    acceptor->open([this, name](int /*listening*/, int accepted) {
      workers_[next_worker_++ % workers_.size()]->add_client(name, Descriptor{accepted});
    });
  }
  acceptors_.merge(added);
}

void Listeners::finish() {
  acceptors_.clear();
  for (const auto& worker : workers_) worker->configure({});
}

void Listeners::follow(const Verdict& verdict) {
  for (const auto& worker : workers_) worker->follow(verdict);
}

bool Listeners::have_finished() const { return std::ranges::all_of(workers_, &Worker::is_drained); }

std::size_t Listeners::buffered_bytes() const { return budget_.total_used(); }

std::map<std::string, ListenerStats> Listeners::stats() const {
  const std::scoped_lock lock{mutex_};
  return stats_;
}

}  // namespace precog::proxy
