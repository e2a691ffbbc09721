#include "client/store/classifier.h"

#include "common/clock.h"

namespace precog::client {

Result Classifier::fetch(const routing::TimeBudget& budget) {
  const Instant deadline = budget.at(0.8);
  return fetches_.share("", deadline, [&](const auto& /*outdated*/) {
    static constexpr std::array<std::string_view, 1> command{"COMMAND"};
    const Fleet::View layout = fleet_.view(budget);
    Result result{.reason = Reason::unavailable, .detail = layout->router.route("").trouble};
    std::size_t left = layout->nodes.size();
    for (const auto& [name, node] : layout->nodes) {
      if (fetched()) break;
      RequestOptions terms{.intent = {.has_fallback = --left > 0},
                           .budget = {clock_now(), deadline}};
      if (terms.intent.has_fallback) terms.budget = node->share_of(terms.budget);
      result = node->run(command, terms);
      if (result.reason != Reason::none) continue;
      // A server that forbids COMMAND leaves only the built-in entries, for good.
      servers_.emplace(result.reply);
      fetched_.store(true, std::memory_order_release);
    }
    return Result{.reason = result.reason, .detail = result.detail};
  });
}

}  // namespace precog::client
