#include "proxy/forwarding/backend.h"

#include <algorithm>
#include <utility>

namespace precog::proxy {
namespace {

constexpr int most_opening = 16;

}  // namespace

Backend::Backend(EventLoop& loop, BackendSettings settings, std::shared_ptr<Stats> stats)
    : loop_{loop}, settings_{std::move(settings)}, stats_{std::move(stats)}, gate_{settings_.hold} {
  look_up();
}

std::shared_ptr<Pool> Backend::pool(const Login& login) {
  auto& pool = pools_[login];
  if (!pool) pool = std::make_shared<Pool>(*this, login);
  return pool;
}

bool Backend::may_connect() const { return !outage_ && opening_ < most_opening; }

std::shared_ptr<Upstream> Backend::connect(Pool& pool) {
  if (addresses_.empty()) return nullptr;
  auto socket = start_connect(rotation_.current(addresses_));
  if (!socket) {
    on_open_failed(socket_error(socket.error()));
    return nullptr;
  }
  auto tls = settings_.tls ? std::make_unique<TlsSession>(*settings_.tls, socket->get(),
                                                          settings_.server.host)
                           : nullptr;
  ++opening_;
  return std::make_shared<Upstream>(*this, pool, *std::move(socket), std::move(tls));
}

void Backend::on_opened() {
  rotation_.succeed();
  outage_.reset();
}

void Backend::on_open_failed(const ConnectionError& error) {
  const auto reported = addresses_.empty() ? error : rotation_.fail(error, addresses_.size());
  if (!reported) return;
  outage_ = {outage_ ? outage_->since : loop_.now(), reported->what()};
}

void Backend::on_open_ended() {
  --opening_;
  wake_waiters();
}

void Backend::remove_waiter(const EventHandler& client) { std::erase(waiters_, &client); }

void Backend::wake_waiters() {
  for (EventHandler* client : waiters_) client->schedule();
  waiters_.clear();
  ++wake_count_;
}

void Backend::update(BackendSettings settings) {
  settings_ = std::move(settings);
  gate_.set_hold(settings_.hold);
}

void Backend::tick() {
  gate_.advance(loop_.now());
  look_up();
  // One connection at a time finds out when an outage ends, however many clients wait.
  if (outage_ && opening_ == 0 && retry_trigger_.due(loop_.now())) {
    pool({.is_guest = true})->open();
  }
  for (const auto& [login, pool] : pools_) pool->tick();
  std::erase_if(pools_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->has_expired();
  });
  if (wake_trigger_.due(loop_.now())) wake_waiters();
}

// The last answer stays in use while the name server is slow or failing.
void Backend::look_up() {
  if (!resolution_ && look_up_trigger_.due(loop_.now())) resolution_ = resolve(settings_.server);
  if (!resolution_ || resolution_->wait_for(0s) != std::future_status::ready) return;
  try {
    addresses_ = resolution_->get();
  } catch (const ConnectionError& error) {
    if (addresses_.empty()) on_open_failed(error);
  }
  resolution_.reset();
}

bool Backend::has_work() const {
  return std::ranges::any_of(pools_, [](const auto& entry) { return entry.second->has_work(); });
}

}  // namespace precog::proxy
