#include "agent/alerts/alerter.h"

#include <sys/eventfd.h>

#include <asio/io_context.hpp>
#include <condition_variable>
#include <format>
#include <list>
#include <mutex>

#include "agent/alerts/grouper.h"
#include "agent/alerts/messages.h"
#include "agent/alerts/post.h"
#include "agent/log.h"
#include "common/clock.h"
#include "common/descriptor.h"
#include "common/periodic_trigger.h"
#include "common/text.h"

namespace precog::agent {
namespace {

// Faults of one cause, such as a dead host, then come in one message.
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
class Courier {
 public:
  Courier(Destination destination, Delivery& delivery)
      : name_{std::move(destination.name)},
        compose_{destination.is_webhook ? webhook_message : alertmanager_message},
        delivery_{delivery},
        outbox_{destination.is_webhook ? webhook_manner : alertmanager_manner},
        thread_{[this, url = std::move(destination.url)] { run(url); }} {}

  ~Courier() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    eventfd_write(stop_.get(), 1);
    wake_.notify_one();
    thread_.join();
    if (trouble_) --delivery_.failing;
  }

  void add(Instant now, const std::vector<Alert>& alerts) {
    const std::lock_guard lock{mutex_};
    delivery_.dropped += static_cast<std::int64_t>(outbox_.add(alerts));
    if (!message_.empty()) return;
    message_ = outbox_.take(now);
    if (!message_.empty()) wake_.notify_one();
  }

 private:
  void run(const HttpUrl& url) {
    give_way_to_the_loop();
    const Poster poster{url, stop_.get()};  // Here, since reading the authorities is slow.
    std::unique_lock lock{mutex_};
    for (;;) {
      wake_.wait(lock, [this] { return stopping_ || !message_.empty(); });
      if (stopping_) return;
      lock.unlock();
      const std::string json = compose_(message_, {clock_now(), wall_offset(), host_name()});
      const auto trouble = json.empty() ? std::nullopt : poster.post(json);
      lock.lock();
      if (stopping_) return;
      if (!json.empty()) report(trouble);
      if (trouble) {
        outbox_.failed(clock_now());
      } else {
        outbox_.delivered(clock_now(), message_);
      }
      message_.clear();
    }
  }

  void report(const std::optional<std::string>& trouble) {
    ++(trouble ? delivery_.failures : delivery_.sent);
    if (trouble == trouble_) return;
    if (trouble) {
      log::warn(std::format("{}: alerts are not getting through, and will be retried: {}", name_,
                            *trouble));
      if (!trouble_) ++delivery_.failing;
    } else {
      log::info(std::format("{}: alerts are getting through again", name_));
      --delivery_.failing;
    }
    trouble_ = trouble;
  }

  const std::string name_;
  decltype(&webhook_message) const compose_;
  Delivery& delivery_;
  const Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::optional<std::string> trouble_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  Outbox outbox_;
  std::vector<Outbox::Item> message_;  // Once it is set, only the thread changes it.
  std::thread thread_;
};

std::list<Courier> hire(const std::vector<Destination>& all, Deliveries& deliveries) {
  std::list<Courier> couriers;
  for (const Destination& each : all) {
    couriers.emplace_back(each, each.is_webhook ? deliveries.webhook : deliveries.alertmanager);
  }
  return couriers;
}

class Alerter {
 public:
  Alerter(asio::io_context& loop, Duration hold, std::list<Courier> couriers)
      : grouper_{hold},
        couriers_{std::move(couriers)},
        sideline_{loop, worker_, AsyncSink::Samples::ignored,
                  std::bind_front(&Alerter::read, this)} {}

  VerdictSink& sink() { return sideline_; }

 private:
  void read(SinkEventQueue& queue) {
    queue.read([this](const SinkEvent& news) {
      if (const auto* verdict = std::get_if<Verdict>(&news.content)) {
        grouper_.observe(news.at, *verdict);
      } else {
        grouper_.withdraw(news.at, news.shard);
      }
    });
    const Instant now = clock_now();
    if (!pace_.due(now)) return;
    const auto alerts = grouper_.advance(now);
    for (Courier& courier : couriers_) courier.add(now, alerts);
  }

  Grouper grouper_;
  PeriodicTrigger pace_{grouping_interval};
  std::list<Courier> couriers_;
  asio::io_context worker_{1};
  AsyncSink sideline_;  // Last, so that its thread starts after the rest and stops before.
};

}  // namespace

std::shared_ptr<VerdictSink> start_alerter(asio::io_context& loop, const AlertOptions& options,
                                           Deliveries& deliveries) {
  auto couriers = hire(destinations(options), deliveries);
  if (couriers.empty()) return nullptr;
  log::info(std::format("alerts go to {} destination(s)", couriers.size()));
  const auto alerter = std::make_shared<Alerter>(loop, options.hold, std::move(couriers));
  return {alerter, &alerter->sink()};
}

}  // namespace precog::agent
