#include "tools/lab/failover_trial.h"

#include <precog/store.h>

#include <atomic>
#include <mutex>

#include "common/clock.h"
#include "tools/lab/eventually.h"

namespace precog::lab {
namespace {

constexpr int callers_of_each_kind = 4;
constexpr auto pause_between_calls = 2ms;

Instant await_promotion(const RedisServer& replica) {
  auto connection = replica.connect();
  auto last_as_replica = clock_now();
  await("the promotion", [&] {
    const auto asked = clock_now();
    try {
      if (connection.call({"ROLE"}).elements.at(0).text == "master") return true;
      last_as_replica = asked;
    } catch (const ConnectionError&) {
      connection = replica.connect();  // Sentinel closes every client connection as it promotes.
    }
    return false;
  });
  return last_as_replica;
}

void count_read(const Result& result, Duration took, FailoverStats& figures) {
  ++figures.reads;
  figures.slowest_read = std::max(figures.slowest_read, took);
  if (result.answered()) {
    if (result.source == Result::Source::replica) ++figures.from_replica;
    if (result.reply.text != "value") ++figures.wrong;
  } else {
    const bool late = result.status == Result::Status::unknown || result.reason == Reason::timeout;
    ++(late ? figures.timed_out : figures.refused);
  }
}

}  // namespace

FailoverStats run_failover_trial(StoreOptions options, const std::string& key, RedisServer& primary,
                                 RedisServer& replica) {
  std::mutex mutex;  // Guards the next three.
  FailoverStats figures;
  auto frozen_at = Instant::max();
  auto resumed_at = Instant::max();

  std::atomic<bool> replica_is_fit = options.gate.agents.empty();
  options.gate.on_verdict = [&](const std::string& shard, const Verdict& verdict) {
    if (shard != replica.address() || !verdict.replica) return;
    replica_is_fit = verdict.replica->fit;
    const std::lock_guard lock{mutex};
    if (!verdict.replica->fit && clock_now() > frozen_at) ++figures.unfit_verdicts;
  };
  Store store{std::move(options)};
  await("a first write", [&] { return store.set(key, "value").answered(); });
  await("the replica's copy",
        [&] { return replica.call({"DBSIZE"}).integer > 0 && replica_is_fit; });

  const auto call = [&](bool reads) {
    const auto began = clock_now();
    const Result result = reads ? store.get(key, {.allow_stale = true}) : store.set(key, "value");
    const auto ended = clock_now();
    const std::lock_guard lock{mutex};
    if (reads && ended > frozen_at) count_read(result, ended - began, figures);
    if (!reads && began > frozen_at && result.answered()) resumed_at = std::min(resumed_at, ended);
  };
  std::vector<std::jthread> callers;
  callers.reserve(std::size_t{2} * callers_of_each_kind);
  for (int index = 0; index < 2 * callers_of_each_kind; ++index) {
    callers.emplace_back([&call, index](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(pause_between_calls)) {
        call(index % 2 == 0);
      }
    });
  }
  std::this_thread::sleep_for(500ms);
  primary.process().freeze();
  std::unique_lock lock{mutex};
  frozen_at = clock_now();
  lock.unlock();

  const auto promoted_at = await_promotion(replica);
  await("writes to resume", [&] {
    const std::lock_guard waiting{mutex};
    return resumed_at != Instant::max();
  });
  std::this_thread::sleep_for(300ms);
  callers.clear();
  lock.lock();
  figures.promotion = promoted_at - frozen_at;
  figures.writes_resumed = resumed_at - promoted_at;
  return figures;
}

}  // namespace precog::lab
