#include "client/store/failover.h"

#include <algorithm>
#include <array>

#include "common/clock.h"
#include "common/text.h"
#include "redis/info.h"

namespace precog::client {
namespace {

constexpr int longest_link_outage_seconds = 10;

struct Alternate {
  const Node* node;
  bool is_replica = false;
  std::optional<Replica> verdict;
  bool in_cluster = false;
};

bool fresh_enough(const std::optional<Replica>& verdict, const CallOptions& options) {
  if (verdict && !verdict->fit) return false;
  return !options.max_staleness ||
         (verdict && verdict->staleness && *verdict->staleness <= *options.max_staleness);
}

std::vector<Alternate> alternates_of(const Route& route, const RequestOptions& terms,
                                     const CallOptions& options) {
  std::vector<Alternate> alternates;
  if (terms.intent.scope != Scope::reads) return alternates;
  if (options.allow_stale) {
    for (const Node* replica : route.replicas) {
      const auto verdict = replica->gate().replica();
      if (fresh_enough(verdict, options)) {
        alternates.push_back({replica, true, verdict, route.in_cluster});
      }
    }
  }
  for (const Node* peer : route.peers) alternates.push_back({peer});
  // So that no one of them takes the whole load of the failed primary.
  thread_local std::minstd_rand random{std::random_device{}()};
  std::ranges::shuffle(alternates, random);
  return alternates;
}

// Leaves `results` alone unless it can replace them all.
bool read_from(const Alternate& alternate, std::span<const Command> commands, RequestOptions terms,
               Reason reason, std::span<Result> results) {
  static constexpr std::array<std::string_view, 2> info{"INFO", "replication"};
  const bool must_ask = alternate.is_replica && !alternate.verdict;
  std::vector<Command> batch{commands.begin(), commands.end()};
  if (must_ask) batch.emplace_back(info);
  std::vector<Result> answers(batch.size());
  terms.readonly = alternate.in_cluster;
  const auto ask = [&] { return alternate.node->run(batch, terms, answers); };
  // Sentinel closes every connection to the replica that it promotes, just when it is needed most.
  const auto hung_up = [&] {
    return answers.back().reason == Reason::connection &&
           answers.back().status == Result::Status::unknown;
  };
  if (!ask() && !(hung_up() && ask())) return false;
  const auto moved = [](const Result& answer) { return answer.reply.error_code() == "MOVED"; };
  if (std::ranges::any_of(answers, moved)) return false;
  if (must_ask && !claims_to_be_fit(answers.back().reply.text)) return false;

  for (std::size_t index = 0; index < results.size(); ++index) {
    Result& result = results[index] = std::move(answers[index]);
    result.reason = reason;
    if (!alternate.is_replica) continue;
    result.source = Result::Source::replica;
    result.stale = true;
    if (alternate.verdict) result.staleness = alternate.verdict->staleness;
  }
  return true;
}

bool read_elsewhere(const std::vector<Alternate>& alternates, std::span<const Command> commands,
                    RequestOptions terms, const Rescue& rescue, Reason reason,
                    std::span<Result> results) {
  const Instant deadline = terms.budget.ends;
  terms.intent.has_fallback = true;
  for (const Alternate& alternate : alternates) {
    terms.budget = {clock_now(), deadline};
    if (rescue || &alternate != &alternates.back()) {
      terms.budget = alternate.node->share_of(terms.budget);
    }
    if (read_from(alternate, commands, terms, reason, results)) return true;
  }
  if (!rescue) return false;
  Result rescued = rescue(deadline);
  if (rescued.reason != Reason::none) {
    results.front().detail = std::move(rescued.detail);
    return false;
  }
  rescued.reason = reason;
  results.front() = std::move(rescued);
  return true;
}

// For the primary, when there is somewhere else to turn after it.
RequestOptions with_way_out(RequestOptions terms, const Node& primary) {
  terms.intent.has_fallback = terms.intent.patient = true;
  terms.budget = primary.share_of(terms.budget);
  return terms;
}

}  // namespace

std::unique_ptr<Exchange> begin_on_primary(const Route& route, std::span<const Command> commands,
                                           const RequestOptions& terms, const CallOptions& options,
                                           std::span<Result> results) {
  if (route.primary == nullptr) return nullptr;
  const bool alone = alternates_of(route, terms, options).empty();
  return route.primary->begin(commands, alone ? terms : with_way_out(terms, *route.primary),
                              results);
}

void run_with_failover(const Route& route, std::span<const Command> commands,
                       const RequestOptions& terms, const CallOptions& options,
                       const Rescue& rescue, std::span<Result> results, Exchange* begun) {
  const bool reads = terms.intent.scope == Scope::reads;
  if (route.primary == nullptr) {
    std::ranges::fill(results, Result{.reason = Reason::unavailable, .detail = route.trouble});
    if (reads) read_elsewhere({}, commands, terms, rescue, Reason::unavailable, results);
    return;
  }
  const Node& primary = *route.primary;
  const auto alternates = alternates_of(route, terms, options);
  if (!reads || (alternates.empty() && !rescue)) {
    primary.run(commands, terms, results, begun);
    return;
  }

  if (primary.run(commands, with_way_out(terms, primary), results, begun)) return;
  const auto failed = [](const Result& result) { return result.reason != Reason::none; };
  const Reason reason = std::ranges::find_if(results, failed)->reason;
  if (read_elsewhere(alternates, commands, terms, rescue, reason, results)) return;

  // A call that was shed stays shed.
  if (reason == Reason::shed || reason == Reason::queue || clock_now() >= terms.budget.ends) {
    return;
  }
  const std::string detail = results.front().detail;
  if (!primary.run(commands, terms, results) && !detail.empty()) results.front().detail = detail;
}

bool claims_to_be_fit(std::string_view info) {
  for (const auto& [field, value] : info_fields(info)) {
    // A replica that was promoted holds the newest data there is.
    if (field == "role" && value == "master") return true;
    if (field == "master_link_status" && value == "up") return true;
    if (field == "master_link_down_since_seconds") {
      const int seconds = parse_number<int>(value).value_or(-1);  // -1: it has never synced.
      return seconds >= 0 && seconds < longest_link_outage_seconds;
    }
  }
  return false;
}

}  // namespace precog::client
