// What people use instead of precog. In all of them a call with no fallback gets the whole
// deadline, since giving up sooner could only fail it.

#include <filesystem>
#include <format>

#include "common/clock.h"
#include "tools/drill/breaker.h"
#include "tools/drill/strategy.h"
#include "tools/lab/eventually.h"
#include "tools/lab/process.h"
#include "tools/lab/scratch.h"

namespace precog::drill {
namespace {

using Status = CallerConnection::Status;
using std::chrono::milliseconds;

class PlainClient : public Client {
 public:
  explicit PlainClient(const Strategy::Setting& setting) : timeout_{setting.at("timeout")} {}

  void handle(CallContext& errand) override {
    const bool can_fall_back = has_fallback(errand.kind());
    errand.ask_shard(can_fall_back ? timeout_ : deadline);
    if (!errand.answered() && can_fall_back) errand.ask_fallback();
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

  void handle(CallContext& errand) override {
    if (errand.kind() == Kind::write && !guards_writes_) {
      errand.ask_shard();
      return;
    }
    Breaker& breaker = *breakers_.at(static_cast<std::size_t>(errand.kind()));
    const bool can_fall_back = has_fallback(errand.kind());
    if (const auto pass = breaker.admit(clock_now()); pass != Breaker::Pass::refused) {
      errand.ask_shard(can_fall_back ? timeout_ : deadline);
      breaker.report(pass, errand.answered(), clock_now());
    } else {
      errand.refuse();
    }
    if (!errand.answered() && can_fall_back) errand.ask_fallback();
  }

 private:
  milliseconds timeout_;
  bool guards_writes_;
  std::array<std::optional<Breaker>, kind_count> breakers_;
};

class HedgeClient : public Client {
 public:
  explicit HedgeClient(const Strategy::Setting& setting) : delay_{setting.at("delay")} {}

  void handle(CallContext& errand) override {
    if (has_fallback(errand.kind())) {
      errand.hedge_after(delay_);
    } else {
      errand.ask_shard();
    }
  }

 private:
  milliseconds delay_;
};

// The proxy moves callers off a failed shard by hanging up on them, so a read is sent again at
// once. Behind that stands the plain arm's timeout. Callers return from the backup in one of two
// ways: with `recall` the proxy hangs up again, and without it they do after each answer.
class ProxiedClient : public Client {
 public:
  explicit ProxiedClient(const Strategy::Setting& setting)
      : timeout_{setting.at("timeout")}, recalled_{setting.at("recall") != 0} {}

  void handle(CallContext& errand) override {
    if (!has_fallback(errand.kind())) {
      errand.ask_shard();
      return;
    }
    constexpr int resends = 2;
    Status status = errand.ask_shard(timeout_);
    for (int resent = 0; status == Status::broken && resent < resends; ++resent) {
      status = errand.ask_shard(timeout_);
    }
    if (!recalled_) errand.leave_backup();
    if (!errand.answered()) errand.ask_fallback();
  }

 private:
  milliseconds timeout_;
  bool recalled_;
};

template <typename ClientType>
class ClientsOnly : public Strategy {
 public:
  explicit ClientsOnly(Setting setting) : setting_{std::move(setting)} {}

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

class Haproxy : public ClientsOnly<ProxiedClient> {
 public:
  Haproxy(const Setting& setting, const Ground& ground) : ClientsOnly{setting} {
    const auto config = directory_.write(
        "haproxy.cfg",
        std::format(haproxy_config, port_.number(), ground.shard_port, ground.fallback_port,
                    setting.at("check"), setting.at("inter"), setting.at("rise"),
                    setting.at("recall") != 0 ? "on-marked-up shutdown-backup-sessions" : ""));
    process_.emplace(std::vector<std::string>{lab::haproxy_program(), "-db", "-f", config},
                     lab::Process::Options{.output = directory_.path() / "log"});

    CallerConnection link{port_.number()};
    lab::eventually(
        [&] { return link.ask({}, clock_now() + 1s) == Status::answered || process_->wait({}); });
    if (link.status() != Status::answered) {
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

std::unique_ptr<Strategy> plain_arm(const Strategy::Setting& setting,
                                    const Strategy::Ground& /*ground*/) {
  return std::make_unique<ClientsOnly<PlainClient>>(setting);
}

std::unique_ptr<Strategy> breaker_arm(const Strategy::Setting& setting,
                                      const Strategy::Ground& /*ground*/) {
  return std::make_unique<ClientsOnly<BreakerClient>>(setting);
}

std::unique_ptr<Strategy> hedge_arm(const Strategy::Setting& setting,
                                    const Strategy::Ground& /*ground*/) {
  return std::make_unique<ClientsOnly<HedgeClient>>(setting);
}

std::unique_ptr<Strategy> haproxy_arm(const Strategy::Setting& setting,
                                      const Strategy::Ground& ground) {
  return std::make_unique<Haproxy>(setting, ground);
}

}  // namespace precog::drill
