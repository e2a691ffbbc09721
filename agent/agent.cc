#include "agent/agent.h"

#include <openssl/crypto.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <asio/signal_set.hpp>
#include <csignal>
#include <format>
#include <utility>

#include "agent/dependencies/dependency_monitor.h"
#include "agent/discovery/discovery.h"
#include "agent/failover/failover_monitor.h"
#include "agent/log.h"
#include "agent/monitoring_sinks.h"
#include "agent/recording/directory.h"
#include "agent/relay/relay.h"
#include "agent/sampling/shard_registry.h"
#include "agent/serving/control.h"
#include "agent/serving/publisher.h"
#include "agent/systemd_notifier.h"

namespace precog {
namespace {

using namespace agent;

// Each shard takes up to seven descriptors and each subscriber one.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  constexpr rlim_t least = 64;  // gRPC aborts if it cannot have its own.
  if (limit.rlim_max >= least) return;
  throw std::runtime_error{std::format("the limit on open files must be {} or more", least)};
}

// From Linux 6.12, a thread that asks for a short slice runs as soon as it wakes, even on a CPU
// that a stalled Redis is hogging. It gains no larger share, and older kernels ignore the request.
void ask_for_short_slices() {
  struct {  // sched_attr, which glibc does not declare.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.slice_ns = 100'000;
  if (attributes.policy == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

RelayOptions relay_options(const AgentOptions& options) {
  return {options.upstreams, options.security.tls, options.insecure};
}

// Options that have been checked, with what was read from their files to check them.
struct ValidatedOptions {
  AgentOptions options;
  LoginFactory logins;
  DiscoveryPlan plan;
};

ValidatedOptions validate(AgentOptions options, bool has_extension,
                          const LoginFactory* previous_logins = nullptr) {
  if (!has_extension && options.redis.empty() && options.cluster.empty() &&
      options.sentinel.empty() && options.upstreams.empty() && options.dependencies.empty()) {
    throw std::invalid_argument{
        "there is nothing to watch: give --redis, --cluster, --sentinel or --upstream"};
  }
  check(options.security);
  const bool is_local =
      (has_extension && options.listen.empty()) || parse_agent_address(options.listen).is_local();
  if (!is_local && !options.security.serves_tls() && !options.insecure) {
    throw std::invalid_argument{
        "--listen: beyond this machine, verdicts could be forged; give --tls-cert and --tls-key, "
        "or --insecure"};
  }
  LoginFactory logins{options.credentials, previous_logins};
  DiscoveryPlan plan = plan_discovery(options, logins);
  check(relay_options(options));
  check(options.dependencies, logins);
  check_directory("--record", options.recording.record_directory);
  check_directory("--state-dir", options.recording.state_directory);
  return {std::move(options), std::move(logins), std::move(plan)};
}

// The parts of a running agent, and how they are joined.
class Agent {
 public:
  Agent(asio::io_context& loop, ValidatedOptions validated, const ModelFactory& make_model,
        Extension* extension)
      : extension_{extension},
        options_{validated.options},
        logins_{validated.logins},
        control_{loop, sinks_, options_.security},
        monitoring_{loop, extension},
        failover_{loop, control_},
        relay_{loop, failover_, [this] { part_is_ready(); }},
        registry_{loop, options_, make_model, relay_},
        discovery_{loop, relay_, [this](auto specs) { set_shards(std::move(specs)); },
                   [this] { part_is_ready(); }},
        dependencies_{loop, relay_} {
    if (!options_.listen.empty()) {
      sinks_.add(publisher_.emplace(parse_agent_address(options_.listen), options_.security,
                                    control_.service()));
    }
    if (extension_ != nullptr) sinks_.add(*extension_);
    sinks_.add(monitoring_);
    apply(std::move(validated));
    if (extension_ != nullptr) extension_->start(loop, monitoring_);
    if (!publisher_) return;
    log::info(std::format("the deadline is {} ms, and verdicts are on {}",
                          options_.deadline.count(), parse_agent_address(options_.listen).name()));
  }

  void reload(AgentOptions options) {
    keep_until_restart(options.listen, options_.listen, "listen");
    keep_until_restart(options.security.tls, options_.security.tls, "the TLS paths");
    keep_until_restart(options.security.anonymous, options_.security.anonymous, "allow-anonymous");
    apply(validate(std::move(options), extension_ != nullptr, &logins_));
  }

 private:
  void apply(ValidatedOptions validated) {
    auto& [options, logins, plan] = validated;
    monitoring_.configure(options.http, options.alerts);  // First, since its port may be taken.
    registry_.configure(options);
    relay_.configure(relay_options(options), options.shadow);
    dependencies_.configure(options.dependencies, logins);
    discovery_.configure(options, std::move(plan));
    control_.set_admins(options.security.admins);
    options_ = std::move(options);
    logins_ = std::move(logins);
  }

  void set_shards(std::vector<ShardSpec> specs) {
    failover_.set_shards(specs);
    registry_.set(std::move(specs));
  }

  void part_is_ready() {
    if (--parts_starting_ == 0 && publisher_) publisher_->open();
  }

  // Undoes, with a warning, a change to a setting that could take effect only by dropping
  // connections.
  template <typename Setting>
  static void keep_until_restart(Setting& wanted, const Setting& current, std::string_view key) {
    if (std::exchange(wanted, current) == current) return;
    log::warn(std::format("the change to {} takes effect only after a restart", key));
  }

  Extension* extension_;
  AgentOptions options_;
  LoginFactory logins_;
  int parts_starting_ = 2;  // The relay and discovery.
  SinkGroup sinks_;
  Control control_;  // Passes verdicts on to `sinks_`.
  std::optional<Publisher> publisher_;
  MonitoringSinks monitoring_;
  FailoverMonitor failover_;  // Passes verdicts on to `control_`.
  Relay relay_;               // Every source publishes to this, and this to `failover_`.
  ShardRegistry registry_;
  Discovery discovery_;
  DependencyMonitor dependencies_;
};

}  // namespace

void check(const AgentOptions& options, bool has_extension) { validate(options, has_extension); }

int run_agent(const std::function<AgentOptions()>& read_options, const ModelFactory& make_model,
              Extension* extension) {
  // A thread that waits for a hung server is not joined, and may be inside OpenSSL at exit.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  raise_descriptor_limit();
  ValidatedOptions validated = validate(read_options(), extension != nullptr);
  // So that a closed pipe, or a limit on file size, fails the write and does not kill the agent.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ask_for_short_slices();

  asio::io_context loop{1};
  asio::signal_set hangups{loop, SIGHUP};
  asio::signal_set stops{loop, SIGTERM, SIGINT};
  stops.async_wait([&](asio::error_code, int) {
    stops.clear();  // If the shutdown is slow, a second signal kills the process.
    if (extension != nullptr) return extension->stop();
    loop.stop();
  });
  Agent agent{loop, std::move(validated), make_model, extension};

  std::function<void(asio::error_code, int)> reload = [&](asio::error_code, int) {
    try {
      agent.reload(read_options());
      log::info("reloaded the configuration");
    } catch (const std::exception& error) {
      log::warn(std::format("the old configuration stays in force: {}", error.what()));
    }
    hangups.async_wait(std::ref(reload));
  };
  hangups.async_wait(std::ref(reload));
  SystemdNotifier notifier{loop};
  loop.run();
  log::info("stopping");
  return 0;
}

}  // namespace precog
