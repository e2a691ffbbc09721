#include "tools/drill/load.h"

#include <algorithm>

#include "common/clock.h"

namespace precog::drill {

Load::Load(Strategy& arm, const Strategy::Ground& ground, const Callers& callers,
           const std::vector<std::vector<Call>>& calls) {
  const auto read_port = arm.proxy_port().value_or(ground.shard_port);
  for (const auto& own_calls : calls) {
    pause_until({});
    Pool& pool = pools_.emplace_back(arm.make_client(callers.workers), own_calls);
    for (int worker = 0; worker < callers.workers; ++worker) {
      Links& links = pool.workers.emplace_back(
          CallerConnection{read_port}, CallerConnection{read_port},
          CallerConnection{ground.shard_port}, CallerConnection{ground.fallback_port});
      for (const Call& call : own_calls) {
        if (call.kind != Kind::visit && !arm.brings_connections()) links.to_shard(call.kind).open();
      }
      links.fallback.open();
    }
  }
}

void Load::begin(Instant start) {
  for (Pool& pool : pools_) {
    for (Links& links : pool.workers) {
      threads_.emplace_back([this, &pool, &links, start](const std::stop_token& stop) {
        work(pool, links, start, stop);
      });
    }
  }
}

std::vector<Record> Load::records() const {
  auto records = records_.entries();
  std::ranges::sort(records, {}, [](const Record& record) { return record.call.due; });
  return records;
}

// Each idle worker claims the next call and sleeps until it is due. That is a queue, without a
// thread to feed it.
void Load::work(Pool& pool, Links& links, Instant start, const std::stop_token& stop) {
  for (auto index = pool.next_call++; index < pool.calls.size(); index = pool.next_call++) {
    const Call& call = pool.calls[index];
    const Instant due = start + call.due;
    if (!sleep_until(due, stop)) return;
    CallContext errand{call, due, links};
    if (clock_now() < errand.expiry()) pool.client->handle(errand);
    const Outcome outcome = errand.finish();
    records_.add(
        {.call = call,
         .source = outcome.source,
         .latency = outcome.finished - due,
         .diverted = outcome.diverted ? std::optional{*outcome.diverted - start} : std::nullopt,
         .timed_out = outcome.timed_out,
         .met_error = outcome.met_error});
  }
}

}  // namespace precog::drill
