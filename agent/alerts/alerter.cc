#include "agent/alerts/alerter.h"

#include <asio/io_context.hpp>
#include <condition_variable>
#include <format>
#include <list>
#include <mutex>
#include <thread>

#include "agent/alerts/grouper.h"
#include "agent/alerts/http_poster.h"
#include "agent/alerts/messages.h"
#include "agent/alerts/role_alerts.h"
#include "agent/log.h"
#include "agent/sinks/async_sink.h"
#include "agent/this_host.h"
#include "common/clock.h"
#include "common/periodic_trigger.h"
#include "common/text.h"
#include "net/wakeup.h"

namespace precog::agent {
namespace {

// Alerts are collected for this long, so that faults with one cause, such as a dead host, come in
// one message.
constexpr Duration grouping_interval = 500ms;

struct Destination {
  std::string name;  // For the log.
  HttpUrl url;
  bool is_webhook = false;
};

std::vector<Destination> destinations(const AlertOptions& options) {
  std::vector<Destination> all;
  const auto add = [&](std::string name, const std::string& url, bool is_webhook) {
    if (trimmed(url).empty()) return;  // As from a variable that is set but empty.
    all.push_back({std::move(name), (is_webhook ? parse_webhook_url : parse_alertmanager_url)(url),
                   is_webhook});
  };
  for (const std::string& url : options.alertmanagers) {
    const bool several = options.alertmanagers.size() > 1;
    add(several ? std::format("--alertmanager {}", all.size() + 1) : "--alertmanager", url, false);
  }
  add("--webhook", options.webhook, true);
  return all;
}

// Serves one destination from a thread of its own, so that one that hangs delays no other.
class AlertSender {
 public:
  AlertSender(Destination destination, DeliveryCounters& counters)
      : name_{std::move(destination.name)},
        compose_{destination.is_webhook ? webhook_message : alertmanager_message},
        counters_{counters},
        outbox_{destination.is_webhook ? webhook_schedule : alertmanager_schedule},
        thread_{[this, url = std::move(destination.url)](const std::stop_token& stop) {
          run(url, stop);
          if (!last_result_) --counters_.failing;
        }} {}

  void add(Instant now, const std::vector<Alert>& alerts) {
    const std::lock_guard lock{mutex_};
    counters_.dropped += static_cast<std::int64_t>(outbox_.add(alerts));
    if (!message_.empty()) return;
    message_ = outbox_.take(now);
    if (!message_.empty()) wake_.notify_one();
  }

 private:
  void run(const HttpUrl& url, const std::stop_token& stop) {
    lower_thread_priority();
    const std::stop_callback on_stop{stop, [this] { cancel_post_.raise(); }};
    // Made on this thread, because loading the certificate authorities is slow.
    const HttpPoster poster{url, cancel_post_.fd()};
    std::unique_lock lock{mutex_};
    while (wake_.wait(lock, stop, [this] { return !message_.empty(); }) && !stop.stop_requested()) {
      lock.unlock();
      const std::string json = compose_(message_, {clock_now(), wall_offset(), host_name()});
      const auto result = json.empty() ? HttpPoster::Result{} : poster.post(json);
      lock.lock();
      if (stop.stop_requested()) return;
      if (!json.empty()) report(result);
      if (result) {
        outbox_.delivered(clock_now(), message_);
      } else {
        outbox_.failed(clock_now());
      }
      message_.clear();
    }
  }

  void report(const HttpPoster::Result& result) {
    ++(result ? counters_.sent : counters_.failures);
    if (result == last_result_) return;
    if (result) {
      log::info(std::format("{}: alerts are getting through again", name_));
      --counters_.failing;
    } else {
      log::warn(std::format("{}: alerts are not getting through, and will be retried: {}", name_,
                            result.error()));
      if (last_result_) ++counters_.failing;
    }
    last_result_ = result;
  }

  const std::string name_;
  decltype(&webhook_message) const compose_;
  DeliveryCounters& counters_;
  Wakeup cancel_post_;
  HttpPoster::Result last_result_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  Outbox outbox_;
  std::vector<Outbox::Item> message_;  // Once it is set, only the thread changes it.
  std::jthread thread_;
};

std::list<AlertSender> start_senders(const std::vector<Destination>& all,
                                     DeliveryStats& deliveries) {
  std::list<AlertSender> senders;
  for (const Destination& each : all) {
    senders.emplace_back(each, each.is_webhook ? deliveries.webhook : deliveries.alertmanager);
  }
  return senders;
}

class Alerter {
 public:
  Alerter(asio::io_context& loop, Duration hold, std::list<AlertSender> senders)
      : grouper_{hold},
        role_alerts_{hold},
        senders_{std::move(senders)},
        async_sink_{loop, worker_, AsyncSink::Samples::ignored,
                    std::bind_front(&Alerter::read, this)} {}

  VerdictSink& sink() { return async_sink_; }

 private:
  void read(SinkEventQueue& queue) {
    queue.read([this](const SinkEvent& event) {
      if (const auto* verdict = std::get_if<Verdict>(&event.content)) {
        grouper_.observe(event.at, *verdict);
        role_alerts_.observe(event.at, *verdict);
      } else {
        grouper_.withdraw(event.at, event.shard);
        role_alerts_.withdraw(event.shard);
      }
    });
    const Instant now = clock_now();
    if (!grouping_trigger_.due(now)) return;
    auto alerts = grouper_.advance(now);
    alerts.append_range(role_alerts_.advance(now));
    for (AlertSender& sender : senders_) sender.add(now, alerts);
  }

  Grouper grouper_;
  RoleAlerts role_alerts_;
  PeriodicTrigger grouping_trigger_{grouping_interval};
  std::list<AlertSender> senders_;
  asio::io_context worker_{1};
  AsyncSink async_sink_;  // Last, so that its thread starts after the rest and stops before.
};

}  // namespace

std::shared_ptr<VerdictSink> start_alerter(asio::io_context& loop, const AlertOptions& options,
                                           DeliveryStats& deliveries) {
  auto senders = start_senders(destinations(options), deliveries);
  if (senders.empty()) return nullptr;
  log::info(std::format("alerts go to {} destination(s)", senders.size()));
  const auto alerter = std::make_shared<Alerter>(loop, options.hold, std::move(senders));
  return {alerter, &alerter->sink()};
}

}  // namespace precog::agent
