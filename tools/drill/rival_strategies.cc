// The strategies that people use instead of precog. Each gives a call with no fallback the whole
// deadline, since giving up sooner could only fail it.

#include <format>
#include <utility>

#include "common/clock.h"
#include "tools/drill/circuit_breaker.h"
#include "tools/drill/strategy.h"
#include "tools/lab/eventually.h"
#include "tools/lab/process.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog::drill {
namespace {

using Status = CallerConnection::Status;
using std::chrono::milliseconds;

class PlainClient : public Client {
 public:
  explicit PlainClient(const Strategy::Setting& setting) : timeout_{setting.at("timeout")} {}

  void handle(CallContext& context) override {
    const bool can_fall_back = has_fallback(context.kind());
    context.ask_shard(can_fall_back ? timeout_ : deadline);
    if (!context.answered() && can_fall_back) context.ask_fallback();
  }

 private:
  milliseconds timeout_;
};

// Each kind of call has its own breaker, so that failing writes never divert reads.
class BreakerClient : public Client {
 public:
  explicit BreakerClient(const Strategy::Setting& setting)
      : timeout_{setting.at("timeout")}, guards_writes_{setting.at("writes") != 0} {
    for (auto& breaker : breakers_) {
      breaker.emplace(setting.at("failures"), milliseconds{setting.at("backoff")});
    }
  }

  void handle(CallContext& context) override {
    if (context.kind() == CallKind::write && !guards_writes_) {
      context.ask_shard();
      return;
    }
    CircuitBreaker& breaker = *breakers_.at(std::to_underlying(context.kind()));
    const bool can_fall_back = has_fallback(context.kind());
    if (const auto admission = breaker.admit(clock_now());
        admission != CircuitBreaker::Admission::refused) {
      context.ask_shard(can_fall_back ? timeout_ : deadline);
      breaker.report(admission, context.answered(), clock_now());
    } else {
      context.refuse();
    }
    if (!context.answered() && can_fall_back) context.ask_fallback();
  }

 private:
  milliseconds timeout_;
  bool guards_writes_;
  std::array<std::optional<CircuitBreaker>, call_kind_count> breakers_;
};

class HedgeClient : public Client {
 public:
  explicit HedgeClient(const Strategy::Setting& setting) : delay_{setting.at("delay")} {}

  void handle(CallContext& context) override {
    if (has_fallback(context.kind())) {
      context.hedge_after(delay_);
    } else {
      context.ask_shard();
    }
  }

 private:
  milliseconds delay_;
};

// The proxy moves callers off a failed shard by closing their connections, so a read is resent at
// once. The timeout of the plain strategy still applies. Callers return from the backup in one of
// two ways: with `recall` the proxy closes their connections again, and without it they reconnect
// after each reply from the backup.
class ProxiedClient : public Client {
 public:
  explicit ProxiedClient(const Strategy::Setting& setting)
      : timeout_{setting.at("timeout")}, recalled_{setting.at("recall") != 0} {}

  void handle(CallContext& context) override {
    if (!has_fallback(context.kind())) {
      context.ask_shard();
      return;
    }
    constexpr int resends = 2;
    Status status = context.ask_shard(timeout_);
    for (int resent = 0; status == Status::broken && resent < resends; ++resent) {
      status = context.ask_shard(timeout_);
    }
    if (!recalled_) context.leave_backup();
    if (!context.answered()) context.ask_fallback();
  }

 private:
  milliseconds timeout_;
  bool recalled_;
};

template <typename ClientType>
class ClientSideStrategy : public Strategy {
 public:
  explicit ClientSideStrategy(Setting setting) : setting_{std::move(setting)} {}

  std::unique_ptr<Client> make_client(int /*workers*/) override {
    return std::make_unique<ClientType>(setting_);
  }

 private:
  Setting setting_;
};

constexpr std::string_view haproxy_config = R"(
global
  nbthread 1
  maxconn 1500
listen redis
  bind 127.0.0.1:{0}
  mode tcp
  timeout connect 1s
  timeout client 1m
  timeout server 1m
  timeout check {3}ms
  option redis-check
  option redispatch 1
  default-server on-marked-down shutdown-sessions
  server shard 127.0.0.1:{1} check inter {4}ms fall 1 rise {5} {6}
  server fallback 127.0.0.1:{2} backup
)";

class HaproxyStrategy : public ClientSideStrategy<ProxiedClient> {
 public:
  HaproxyStrategy(const Setting& setting, const Ports& ports) : ClientSideStrategy{setting} {
    const auto config = directory_.write(
        "haproxy.cfg",
        std::format(haproxy_config, port_.number(), ports.shard_port, ports.fallback_port,
                    setting.at("check"), setting.at("inter"), setting.at("rise"),
                    setting.at("recall") != 0 ? "on-marked-up shutdown-backup-sessions" : ""));
    process_.emplace(std::vector<std::string>{lab::haproxy_program(), "-db", "-f", config},
                     lab::Process::Options{.output = directory_.path() / "log"});

    CallerConnection connection{port_.number()};
    lab::eventually([&] {
      return connection.ask({}, clock_now() + 1s) == Status::answered || process_->wait({});
    });
    if (connection.status() != Status::answered) {
      throw std::runtime_error{"HAProxy did not start: " + directory_.read("log")};
    }
  }

  std::optional<std::uint16_t> proxy_port() const override { return port_.number(); }

 private:
  lab::ScratchDirectory directory_;
  lab::ReservedPort port_;
  std::optional<lab::Process> process_;
};

}  // namespace

std::unique_ptr<Strategy> start_plain(const Strategy::Setting& setting,
                                      const Strategy::Ports& /*ports*/) {
  return std::make_unique<ClientSideStrategy<PlainClient>>(setting);
}

std::unique_ptr<Strategy> start_breaker(const Strategy::Setting& setting,
                                        const Strategy::Ports& /*ports*/) {
  return std::make_unique<ClientSideStrategy<BreakerClient>>(setting);
}

std::unique_ptr<Strategy> start_hedge(const Strategy::Setting& setting,
                                      const Strategy::Ports& /*ports*/) {
  return std::make_unique<ClientSideStrategy<HedgeClient>>(setting);
}

std::unique_ptr<Strategy> start_haproxy(const Strategy::Setting& setting,
                                        const Strategy::Ports& ports) {
  return std::make_unique<HaproxyStrategy>(setting, ports);
}

}  // namespace precog::drill
