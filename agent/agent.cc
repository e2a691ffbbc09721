#include "agent/agent.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <asio/signal_set.hpp>
#include <csignal>
#include <set>

#include "agent/around.h"
#include "agent/control.h"
#include "agent/journal.h"
#include "agent/log.h"
#include "agent/lookout.h"
#include "agent/publisher.h"
#include "agent/ticker.h"

namespace precog {
namespace {

using namespace agent;

RedisAddress parse_numbered(const AgentOptions& options, std::size_t index) {
  try {
    return parse_redis_address(options.redis[index]);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument{fmt::format("Redis address {}: {}", index + 1, error.what())};
  }
}

std::vector<Target> make_targets(const AgentOptions& options) {
  TargetMaker make_target{options.credentials};
  std::vector<Target> targets;
  std::set<std::string> names;
  for (std::size_t i = 0; i < options.redis.size(); ++i) {
    RedisAddress address = parse_numbered(options, i);
    // Several databases of one server are one shard.
    address.database = 0;
    if (!names.insert(address.endpoint.name()).second) continue;
    for (const auto& alias : address.endpoint.aliases()) names.insert(alias);
    targets.push_back(make_target(std::move(address)));
  }
  return targets;
}

Endpoint listen_address(const AgentOptions& options) {
  Endpoint listen;
  try {
    listen = parse_agent_address(options.listen);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument{fmt::format("--listen: {}", error.what())};
  }
  check(options.security);
  if (!listen.is_local() && !options.security.serves_tls() && !options.insecure) {
    throw std::invalid_argument{
        "--listen: beyond this machine, verdicts could be forged; give --tls-cert and --tls-key, "
        "or --insecure"};
  }
  return listen;
}

// Each shard takes six descriptors and each subscriber one.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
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

}  // namespace

int run_agent(const AgentOptions& options, const JudgeFactory& make_judge) {
  auto targets = make_targets(options);
  const Endpoint listen = listen_address(options);
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  ask_for_short_slices();

  asio::io_context loop{1};
  asio::signal_set signals{loop, SIGTERM, SIGINT};
  signals.async_wait([&](asio::error_code, int) { loop.stop(); });
  asio::thread_pool file_reader{1};
  Outlets outlets;
  Control control{loop, outlets, options.security};  // Every source of verdicts tells this.
  Publisher publisher{listen, options.security, control.service()};
  outlets.add(publisher);
  Lookout lookout{loop};
  lookout.configure(options.http, options.alerts);
  outlets.add(lookout);

  SamplingContext context{
      .loop = loop, .file_reader = file_reader, .write_probe = options.write_probe};
  Journal journal{loop, options};
  std::vector<std::unique_ptr<Shard>> shards;
  Ticker ticker{loop, shards};
  context.on_probe_end = [&] { ticker.on_probe_end(); };
  const std::uint64_t epoch = std::chrono::system_clock::now().time_since_epoch() / 1us;
  for (Target& target : targets) {
    const Endpoint& endpoint = target.settings.address.endpoint;
    Verdict identity{.shard = endpoint.name(),
                     .aliases = endpoint.aliases(),
                     .deadline = options.deadline,
                     .shadow = options.shadow,
                     .epoch = epoch};
    // Spreads the shards' INFO over the period.
    const Instant phase =
        clock_now() + models::tick_interval * std::ssize(shards) / std::ssize(targets);
    auto judge = journal.attach(identity.shard, make_judge());
    shards.push_back(std::make_unique<Shard>(context, std::move(target), phase, std::move(judge),
                                             std::move(identity), control));
  }
  const Around around{loop, outlets, options.around, options.credentials};
  publisher.open();
  log::info(fmt::format("watching {} shard(s) with a deadline of {} ms; verdicts are on {}",
                        shards.size(), options.deadline.count(), listen.name()));
  ticker.start();
  loop.run();
  signals.clear();  // Should a hung disk hold up the rest, a second signal ends it.
  log::info("stopping");
  journal.close();
  return 0;
}

}  // namespace precog
