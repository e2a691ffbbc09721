#include "tools/drill/load_generator.h"

#include <algorithm>

#include "common/clock.h"

namespace precog::drill {

LoadGenerator::LoadGenerator(Strategy& strategy, const Strategy::Ports& ports,
                             const Callers& callers, const std::vector<std::vector<Call>>& calls) {
  const auto read_port = strategy.proxy_port().value_or(ports.shard_port);
  for (const auto& own_calls : calls) {
    throw_if_interrupted();
    Pool& pool = pools_.emplace_back(strategy.make_client(callers.workers), own_calls);
    for (int worker = 0; worker < callers.workers; ++worker) {
      WorkerConnections& connections = pool.workers.emplace_back(
          CallerConnection{read_port}, CallerConnection{read_port},
          CallerConnection{ports.shard_port}, CallerConnection{ports.fallback_port});
      for (const Call& call : own_calls) {
        if (call.kind != CallKind::new_connection && !strategy.has_own_connections())
          connections.to_shard(call.kind).open();
      }
      connections.fallback.open();
    }
  }
}

void LoadGenerator::start(Instant start_time) {
  for (Pool& pool : pools_) {
    for (WorkerConnections& connections : pool.workers) {
      threads_.emplace_back([this, &pool, &connections, start_time](const std::stop_token& stop) {
        work(pool, connections, start_time, stop);
      });
    }
  }
}

std::vector<CallRecord> LoadGenerator::records() const {
  auto records = records_.entries();
  std::ranges::sort(records, {}, [](const CallRecord& record) { return record.call.due; });
  return records;
}

// Each idle worker takes the next call and sleeps until it is due. This acts as a queue, and needs
// no thread to feed it.
void LoadGenerator::work(Pool& pool, WorkerConnections& connections, Instant start_time,
                         const std::stop_token& stop) {
  for (auto index = pool.next_call++; index < pool.calls.size(); index = pool.next_call++) {
    const Call& call = pool.calls[index];
    const Instant due = start_time + call.due;
    if (!sleep_until(due, stop)) return;
    CallContext context{call, due, connections};
    if (clock_now() < context.expiry()) pool.client->handle(context);
    const CallOutcome outcome = context.finish();
    records_.add({.call = call,
                  .answered_by = outcome.answered_by,
                  .latency = outcome.finished - due,
                  .diverted = outcome.diverted ? std::optional{*outcome.diverted - start_time}
                                               : std::nullopt,
                  .timed_out = outcome.timed_out,
                  .got_error = outcome.got_error});
  }
}

}  // namespace precog::drill
