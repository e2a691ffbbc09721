#include "client/store/pursuit.h"

#include <algorithm>
#include <thread>

#include "common/backoff.h"
#include "common/clock.h"

namespace precog::client {
namespace {

using Status = Result::Status;

constexpr int most_rounds = 12;
// MOVED, then ASK. More than that means that nodes disagree, which only time mends.
constexpr int prompt_rounds = 2;

bool is_displaced(const Result& result) {
  const auto code = result.reply.error_code();
  return code == "MOVED" || code == "ASK" || code == "TRYAGAIN";
}

class Pursuit {
 public:
  Pursuit(Fleet& fleet, const Route& route, const Errand& errand, std::span<Result> results)
      : fleet_{fleet}, errand_{errand}, results_{results} {
    for (std::size_t index = 0; index < results.size(); ++index) {
      strays_.push_back({.index = index, .routed_to = route.name, .asked = route.name});
    }
  }

  void run() {
    Backoff backoff{2ms, 50ms, static_cast<std::uint32_t>(clock_now().time_since_epoch().count())};
    for (int round = 0; round < most_rounds; ++round) {
      std::erase_if(strays_, [&](Stray& stray) { return !redirect(stray); });
      if (strays_.empty()) break;
      const bool pauses = round >= prompt_rounds || std::ranges::any_of(strays_, &Stray::waits);
      const Duration pause = pauses ? backoff.next() : Duration{};
      if (clock_now() + pause >= errand_.terms.budget.ends) break;
      std::this_thread::sleep_for(pause);
      const Fleet::View layout = fleet_.view();
      for (const Hop& hop : hops(*layout)) take(hop);
    }
    for (Result& result : results_) {
      if (fleet_.is_cluster() && is_displaced(result)) result.reason = Reason::unavailable;
    }
  }

 private:
  struct Stray {
    std::size_t index;
    std::string routed_to;  // The primary that the topology last gave it.
    std::string asked;      // The node to which it last went, or goes next.
    bool asking = false;
    bool waits = false;
  };

  struct Hop {
    Route route;
    bool asking = false;
    std::vector<std::size_t> indices;
  };

  // Returns whether there is somewhere for it to go.
  bool redirect(Stray& stray) {
    const Result& result = results_[stray.index];
    if (result.answered() || !is_suspect(result)) return false;
    if (is_displaced(result) && !fleet_.is_cluster()) return false;  // A script's own error.
    stray.waits = result.reply.error_code() == "TRYAGAIN";
    if (is_displaced(result) && !stray.waits) {
      const auto to = parse_redirection(result.reply, parse_redis_address(stray.asked).endpoint);
      if (!to || to->lasting) fleet_.refresh_soon();
      if (!to) return false;
      stray.asked = to->target.name();
      stray.asking = !to->lasting;
      if (!fleet_.find(stray.asked)) fleet_.invite(to->target);
      return true;
    }
    const Fleet::View layout = fleet_.view();
    const std::string& primary = layout->router.route(errand_.keys[stray.index]).name;
    const bool replaced = std::exchange(stray.routed_to, primary) != primary;
    const bool failed_there = std::exchange(stray.asked, primary) == primary;
    stray.asking = false;
    return !primary.empty() && (stray.waits || (replaced && !failed_there && may_resend(result)));
  }

  bool may_resend(const Result& result) const {
    const Intent& intent = errand_.terms.intent;
    const auto code = result.reply.error_code();
    return intent.scope == Scope::reads || intent.repeatable || result.status == Status::not_sent ||
           code == "READONLY" || code == "CLUSTERDOWN";
  }

  // One for each node, so that the commands for one key keep their order.
  std::vector<Hop> hops(const Fleet::Layout& layout) const {
    std::vector<Hop> hops;
    for (const Stray& stray : strays_) {
      const auto node = layout.nodes.find(stray.asked);
      if (node == layout.nodes.end()) continue;
      auto hop =
          std::ranges::find(hops, stray.asked, [](const Hop& other) { return other.route.name; });
      if (hop == hops.end()) {
        const auto& routes = layout.router.routes();
        const auto known = std::ranges::find(routes, stray.asked, &Route::name);
        hop = hops.insert(hop, {known != routes.end()
                                    ? *known
                                    : Route{.name = stray.asked, .primary = node->second.get()}});
      }
      hop->asking |= stray.asking;
      hop->indices.push_back(stray.index);
    }
    return hops;
  }

  void take(const Hop& hop) {
    std::vector<Command> commands;
    std::vector<Result> answers;
    for (const std::size_t index : hop.indices) {
      commands.push_back(errand_.commands[index]);
      // What an earlier attempt may have run stays unknown.
      const bool may_have_run = results_[index].status == Status::unknown;
      answers.push_back({.status = may_have_run ? Status::unknown : Status::not_sent});
    }
    RequestOptions terms = errand_.terms;
    terms.asking = hop.asking;
    run_with_failover(hop.route, commands, terms, errand_.options, errand_.rescue, answers);
    for (std::size_t i = 0; i < answers.size(); ++i) {
      results_[hop.indices[i]] = std::move(answers[i]);
    }
  }

  Fleet& fleet_;
  const Errand& errand_;
  std::span<Result> results_;
  std::vector<Stray> strays_;
};

}  // namespace

bool is_suspect(const Result& result) {
  switch (result.reason) {
    case Reason::none: return is_displaced(result);
    case Reason::cut:
    case Reason::breaker:
    case Reason::timeout:
    case Reason::connection:
    case Reason::unavailable: return true;
    default: return false;
  }
}

void run_and_pursue(Fleet& fleet, const Route& route, const Errand& errand,
                    std::span<Result> results, Exchange* begun) {
  run_with_failover(route, errand.commands, errand.terms, errand.options, errand.rescue, results,
                    begun);
  if (!fleet.discovers() || std::ranges::none_of(results, is_suspect)) return;
  if (!std::ranges::all_of(results, [](const Result& one) { return one.reason == Reason::none; })) {
    fleet.refresh_soon();
  }
  if (!std::ranges::all_of(results, &Result::answered)) {
    Pursuit{fleet, route, errand, results}.run();
  }
}

}  // namespace precog::client
