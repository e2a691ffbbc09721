#include <precog/subscription.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "common/clock.h"
#include "common/require.h"
#include "net/wakeup.h"
#include "subscription/agent_selector.h"
#include "subscription/verdict_table.h"

namespace precog {
namespace {

using Kind = Streams::Event::Kind;

constexpr auto no_deadline = Instant::max();
// With another agent to turn to, the verdicts of a lost one stand for this long.
constexpr auto failover_grace = 250ms;

std::vector<std::string> shard_names(const std::vector<std::string>& addresses) {
  std::vector<std::string> names;
  names.reserve(addresses.size());
  for (const auto& text : addresses) names.push_back(parse_redis_address(text).endpoint.name());
  std::ranges::sort(names);
  return names;
}

bool has_descriptors_to_spare() try {
  const std::array<Wakeup, 8> spare;
  return true;
} catch (const std::system_error&) {
  return false;
}

}  // namespace

class Subscription::Impl {
 public:
  Impl(const SubscriptionOptions& options, Listener listener)
      : listener_{std::move(listener)},
        wanted_{shard_names(options.shards)},
        request_{.shards = wanted_, .heartbeat = options.heartbeat},
        dialer_{options.agents, options.tls, options.insecure} {
    require(!options.agents.empty(), "there must be at least one agent");
    start_grpc();
    thread_ = std::thread{[this] { run(); }};
  }

  ~Impl() {
    with_table([&](auto&) {
      stopping_ = true;
      if (streams_) streams_->wake();
    });
    thread_.join();
  }

  template <typename Use>
  std::invoke_result_t<Use, VerdictTable&> with_table(Use use) {
    const std::lock_guard lock{mutex_};
    return use(table_);
  }

  void set_shards(std::vector<std::string> names) {
    const std::lock_guard lock{mutex_};
    if (names == wanted_) return;
    wanted_ = std::move(names);
    wanted_changed_ = true;
    has_snapshot_ = false;
    if (streams_) streams_->wake();
  }

  bool wait_for_snapshot(std::chrono::milliseconds timeout) {
    std::unique_lock lock{mutex_};
    return snapshot_arrived_.wait_for(lock, timeout, [&] { return has_snapshot_; });
  }

  std::string failure() {
    const std::lock_guard lock{mutex_};
    return failure_;
  }

 private:
  // gRPC aborts the process if it starts without the few descriptors that it needs.
  void start_grpc() {
    const std::lock_guard lock{mutex_};
    if (has_descriptors_to_spare()) {
      search_.emplace(dialer_, streams_.emplace(), request_);
    } else {
      failure_ = "this process is out of descriptors";
    }
  }

  void run() {
    while (take_orders()) {
      if (!streams_) {
        std::this_thread::sleep_for(50ms);
        start_grpc();
        continue;
      }
      const auto search_at = search_->advance(clock_now());
      const auto lapse_at = with_table([&](auto& table) {
        failure_ = search_->failure();
        return table.next_lapse().value_or(no_deadline);
      });
      if (const auto event = streams_->next(std::min({search_at, lapse_at, blind_at_}))) {
        handle(*event);
      }
      const auto now = clock_now();
      tell(with_table([&](auto& table) { return table.lapse_leases(now); }));
      if (now < blind_at_) continue;
      blind_at_ = no_deadline;
      tell(with_table([](auto& table) { return table.lose_agent(); }));
    }
  }

  // Whether to go on.
  bool take_orders() {
    const std::lock_guard lock{mutex_};
    if (std::exchange(wanted_changed_, false)) {
      request_.shards = wanted_;
      if (search_) search_->ask_again();
    }
    return !stopping_;
  }

  void handle(const Streams::Event& event) {
    const auto now = clock_now();
    const Streams::Id before = search_->stream();
    search_->note(event, now);
    if (search_->stream() == 0 && before != 0) {
      blind_at_ = search_->has_choice() ? now + failover_grace : now;
    }
    if (event.stream != search_->stream() || event.kind != Kind::update) return;
    const bool is_first = event.stream != before;
    tell(with_table([&](VerdictTable& table) {
      if (is_first) table.change_stream(request_.shards);
      return table.apply(event.update, now);
    }));
    if (!is_first) return;
    blind_at_ = no_deadline;
    const std::lock_guard lock{mutex_};
    has_snapshot_ = !wanted_changed_;
    failure_.clear();
    snapshot_arrived_.notify_all();
  }

  void tell(const std::vector<Verdict>& news) const {
    if (!listener_) return;
    for (const Verdict& verdict : news) listener_(verdict);
  }

  const Listener listener_;

  std::mutex mutex_;  // Guards this paragraph.
  VerdictTable table_;
  std::vector<std::string> wanted_;
  bool wanted_changed_ = false;
  bool has_snapshot_ = false;
  bool stopping_ = false;
  std::string failure_;
  std::condition_variable snapshot_arrived_;

  Streams::Request request_;
  Dialer dialer_;
  std::optional<Streams> streams_;  // Set under `mutex_`, with `search_`.
  std::optional<AgentSelector> search_;
  Instant blind_at_ = no_deadline;
  std::thread thread_;
};

Subscription::Subscription(const SubscriptionOptions& options, Listener listener)
    : impl_{std::make_unique<Impl>(options, std::move(listener))} {}

Subscription::~Subscription() = default;

void Subscription::set_shards(const std::vector<std::string>& shards) {
  impl_->set_shards(shard_names(shards));
}

std::optional<Verdict> Subscription::verdict(std::string_view shard) const {
  return impl_->with_table([&](auto& table) { return table.find(shard); });
}

std::vector<Verdict> Subscription::verdicts() const {
  return impl_->with_table([](auto& table) { return table.all(); });
}

bool Subscription::wait_for_snapshot(std::chrono::milliseconds timeout) const {
  return impl_->wait_for_snapshot(timeout);
}

std::string Subscription::failure() const { return impl_->failure(); }

}  // namespace precog
