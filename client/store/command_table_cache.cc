#include "client/store/command_table_cache.h"

#include "client/store/batch_runner.h"
#include "common/clock.h"

namespace precog::client {

Result CommandTableCache::fetch(const routing::TimeBudget& budget) {
  const Instant deadline = budget.at(0.8);
  return fetches_.share("", deadline, [&](const auto& /*outdated*/) {
    static constexpr std::array<std::string_view, 1> command{"COMMAND"};
    const auto table = registry_.snapshot(budget);
    Result result{.reason = Reason::unavailable, .detail = table->router.route("").error};
    std::size_t untried = table->servers.size();
    for (const auto& [name, server] : table->servers) {
      if (fetched()) break;
      const bool is_last = --untried == 0;
      const routing::TimeBudget left{clock_now(), deadline};
      result = run_on(*server, command, {.has_fallback = !is_last},
                      is_last ? left : left.before_fallback(left.began, server->attempt_timeout()));
      if (result.reason != Reason::none) continue;
      // A server that forbids COMMAND leaves only the built-in entries, for good.
      from_server_.emplace(result.reply);
      fetched_.store(true, std::memory_order_release);
    }
    return Result{.reason = result.reason, .detail = result.detail};
  });
}

}  // namespace precog::client
