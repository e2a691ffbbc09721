#include "agent/relay/upstream_thread.h"

#include <random>
#include <utility>

#include "agent/agent_id.h"
#include "agent/log.h"
#include "common/clock.h"

namespace precog::agent {

UpstreamThread::UpstreamThread(Dialer dialer, std::function<void()> on_queued)
    : on_queued_{std::move(on_queued)},
      transport_{std::move(dialer)},
      supervisor_{transport_, *this, agent_id(), std::random_device{}()},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void UpstreamThread::reload(Dialer dialer) {
  const std::lock_guard lock{mutex_};
  next_dialer_ = std::move(dialer);
  transport_.wake();
}

UpstreamThread::Batch UpstreamThread::take_batch() {
  const std::lock_guard lock{mutex_};
  return {std::exchange(batch_.events, {}), batch_.nearby_contact, batch_.remote_contact};
}

void UpstreamThread::run(const std::stop_token& stop) {
  const std::stop_callback wake_to_stop{stop, [this] { transport_.wake(); }};
  while (!stop.stop_requested()) {
    apply_reload();
    supervisor_.advance(clock_now());
    this_host_.reset();
    if (auto event = transport_.next(supervisor_.next_due()))
      supervisor_.handle(*std::move(event), clock_now());
  }
}

void UpstreamThread::apply_reload() {
  const std::lock_guard lock{mutex_};
  if (!next_dialer_) return;
  transport_.set_dialer(*std::exchange(next_dialer_, std::nullopt));
  supervisor_.reload();
}

bool UpstreamThread::is_nearby(const Endpoint& upstream) {
  if (!this_host_) this_host_ = describe_this_host({});
  return this_host_->has(upstream);
}

void UpstreamThread::on_event(UpstreamEvent event) {
  const std::lock_guard lock{mutex_};
  if (batch_.events.empty()) on_queued_();
  batch_.events.push_back(std::move(event));
}

void UpstreamThread::on_contact(bool nearby, Instant at) {
  const std::lock_guard lock{mutex_};
  (nearby ? batch_.nearby_contact : batch_.remote_contact) = at;
}

void UpstreamThread::log_failure(const std::string& line) { log::warn(line); }
void UpstreamThread::log_recovery(const std::string& line) { log::info(line); }

}  // namespace precog::agent
