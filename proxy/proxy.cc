#include "proxy/proxy.h"

#include <precog/subscription.h>

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <format>
#include <optional>

#include "agent/extension.h"
#include "agent/log.h"
#include "common/clock.h"
#include "common/require.h"
#include "proxy/listeners.h"
#include "proxy/metrics.h"

namespace precog {
namespace {

constexpr std::uint64_t most_threads = 256;
// Within the 30 s that Kubernetes allows by default.
constexpr Duration longest_shutdown = 20s;

std::vector<std::string> servers_of(const ProxyOptions& options) {
  std::vector<std::string> servers;
  std::vector<Endpoint> seen;
  for (const ListenerOptions& listener : options.listeners) {
    const Endpoint server = parse_redis_address(listener.redis).endpoint;
    if (std::ranges::contains(seen, server)) continue;
    seen.push_back(server);
    servers.push_back(listener.redis);
  }
  return servers;
}

// With --agent, the agent within watches nothing, and only serves the page and the metrics.
AgentOptions built_in_agent(const ProxyOptions& options) {
  return {.redis = options.agents.empty() ? servers_of(options) : std::vector<std::string>{},
          .credentials = options.credentials,
          .deadline = options.deadline,
          .http = {options.http},
          .listen = ""};
}

SubscriptionOptions subscription_of(const ProxyOptions& options) {
  return {.agents = options.agents,
          .shards = servers_of(options),
          .tls = options.agent_tls,
          .insecure = options.insecure};
}

void check_without_agent(const ProxyOptions& options) {
  require(options.threads <= most_threads, "--threads: give at most 256");
  proxy::listener_settings(options);
  for (const std::string& agent : options.agents) {
    require(
        parse_agent_address(agent).is_local() || options.insecure ||
            options.agent_tls != TlsFiles{},
        "--agent: beyond this machine, verdicts could be forged; give --agent-ca, or --insecure");
  }
}

// Joins the listeners to their source of verdicts.
class Proxy final : public agent::Extension {
 public:
  // Throws std::exception, and changes nothing, if the options cannot be used.
  void configure(ProxyOptions options) {
    require(!is_stopping_, "the proxy is stopping");
    check_without_agent(options);
    if (!listeners_) listeners_.emplace(options.threads);
    auto subscription = loop_ != nullptr ? subscribe(options) : nullptr;
    listeners_->configure(options);
    if (loop_ != nullptr) subscription_ = std::move(subscription);
    if (threads_ != 0 && threads_ != options.threads) {
      log::warn("the change to threads takes effect only after a restart");
    }
    if (threads_ == 0) threads_ = options.threads;
    options_ = std::move(options);
    for (const ListenerOptions& listener : options_.listeners) {
      log::info(std::format("clients on {} are served by {}",
                            parse_listen_address(listener.listen).name(),
                            parse_redis_address(listener.redis).endpoint.name()));
    }
  }

  void start(asio::io_context& loop, agent::VerdictSink& monitoring) override {
    loop_ = &loop;
    monitoring_ = &monitoring;
    subscription_ = subscribe(options_);
  }

  void stop() override {
    log::info("letting the calls in flight finish");
    is_stopping_ = true;
    listeners_->finish();
    await_finish(std::make_shared<asio::steady_timer>(*loop_), clock_now() + longest_shutdown);
  }

  void publish(const Verdict& verdict) override { listeners_->follow(verdict); }
  void withdraw(const std::string& shard) override { listeners_->follow({.shard = shard}); }
  std::string metrics() const override { return proxy::metrics_text(*listeners_); }

 private:
  std::unique_ptr<Subscription> subscribe(const ProxyOptions& options) {
    if (options.agents.empty()) return nullptr;
    return std::make_unique<Subscription>(subscription_of(options), [this](const Verdict& verdict) {
      publish(verdict);
      asio::post(*loop_, [this, verdict] { monitoring_->publish(verdict); });
    });
  }

  void await_finish(const std::shared_ptr<asio::steady_timer>& timer, Instant deadline) {
    timer->expires_after(proxy::EventLoop::tick_period);
    timer->async_wait([this, timer, deadline](asio::error_code) {
      if (!listeners_->have_finished() && clock_now() < deadline) {
        return await_finish(timer, deadline);
      }
      subscription_.reset();
      loop_->stop();
    });
  }

  ProxyOptions options_;
  std::uint64_t threads_ = 0;
  bool is_stopping_ = false;
  asio::io_context* loop_ = nullptr;
  agent::VerdictSink* monitoring_ = nullptr;
  std::optional<proxy::Listeners> listeners_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace

void check(const ProxyOptions& options) {
  check_without_agent(options);
  check(built_in_agent(options), true);
}

int run_proxy(const std::function<ProxyOptions()>& read_options, const ModelFactory& make_model) {
  Proxy proxy;
  const auto configure = [&] {
    const ProxyOptions options = read_options();
    proxy.configure(options);
    return built_in_agent(options);
  };
  return run_agent(configure, make_model, &proxy);
}

}  // namespace precog
