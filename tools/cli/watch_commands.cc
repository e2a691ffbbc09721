#include "tools/cli/watch_commands.h"

#include <absl/strings/str_join.h>
#include <poll.h>
#include <precog/subscription.h>

#include <algorithm>
#include <csignal>
#include <format>
#include <print>

#include "common/text.h"
#include "net/address.h"
#include "subscription/default_agent.h"
#include "tools/cli/live_table.h"
#include "tools/cli/print.h"
#include "tools/cli/tls_options.h"

namespace precog::cli {
namespace {

constexpr auto snapshot_timeout = 2000ms;
// How long to retry a local agent that has refused the connection, since it may just be starting.
constexpr auto local_failure_timeout = 500ms;
constexpr auto redraw_interval = 250ms;

// "list:jobs@host:6379/0" or "postgres:host:5432", but not a Redis host that is called "postgres".
bool names_dependency(std::string_view text) {
  const auto [kind, rest] = split_once(text, ':');
  const bool is_kind = kind == "queue" || kind == "queues" || kind == "list" || kind == "postgres";
  return is_kind && rest.contains(':');
}

std::string name_in_verdicts(const std::string& given) {
  return names_dependency(given) ? given : parse_redis_address(given).endpoint.name();
}

// The agents to subscribe to, and which of their verdicts to show.
class VerdictSelection {
 public:
  explicit VerdictSelection(SubscriptionOptions given) : options_{std::move(given)} {
    if (options_.agents.empty()) options_.agents.emplace_back(default_agent);
    // A subscription can ask only for Redis addresses, so with any other name the filtering is done
    // here.
    if (std::ranges::none_of(options_.shards, names_dependency)) return;
    for (const auto& text : std::exchange(options_.shards, {}))
      names_.push_back(name_in_verdicts(text));
  }

  Subscription subscribe(const Subscription::Listener& listener) const {
    return Subscription{options_, [this, listener](const Verdict& verdict) {
                          if (wants(verdict)) listener(verdict);
                        }};
  }

  std::vector<Verdict> verdicts(const Subscription& subscription) const {
    auto verdicts = subscription.verdicts();
    std::erase_if(verdicts, [this](const Verdict& verdict) { return !wants(verdict); });
    return verdicts;
  }

  // Whether any name has no verdict. It does not say which, since one may be a URL with a password.
  bool has_unknown_name(const Subscription& subscription) const {
    return !std::ranges::all_of(
        names_, [&](const auto& name) { return subscription.verdict(name).has_value(); });
  }

  bool is_one_local_agent() const {
    return options_.agents.size() == 1 &&
           parse_subscribed_agent(options_.agents.front()).is_local();
  }

  std::string no_agent_message(const Subscription& subscription) const {
    const std::string reason = printable(subscription.failure());
    std::vector<std::string> agents = options_.agents;
    for (auto& agent : agents) agent = parse_subscribed_agent(agent).name();
    return std::format("no agent answers at {}{}{}", absl::StrJoin(agents, " or "),
                       reason.empty() ? "" : ": ", reason);
  }

 private:
  bool wants(const Verdict& verdict) const {
    return names_.empty() || std::ranges::any_of(names_, [&](const auto& name) {
             return name == verdict.shard || std::ranges::contains(verdict.aliases, name);
           });
  }

  SubscriptionOptions options_;
  std::vector<std::string> names_;
};

int watch_live(const VerdictSelection& selection) {
  Terminal terminal;
  LiveTable table;
  const auto subscription =
      selection.subscribe([&](const Verdict& verdict) { table.record(verdict); });
  do {
    std::string error;
    if (!subscription.failure().empty()) {
      error = selection.no_agent_message(subscription);
    } else if (!subscription.wait_for_snapshot({})) {
      error = "waiting for the agent";
    }
    terminal.draw(table.lines(selection.verdicts(subscription), error, terminal.rows()));
  } while (terminal.wait(redraw_interval));
  return 0;
}

int watch(const VerdictSelection& selection, bool json) {
  if (!json && Terminal::is_available()) return watch_live(selection);
  const Descriptor stops = catch_signals({SIGINT, SIGTERM});
  ChangePrinter printer{json};
  const auto subscription = selection.subscribe(
      [&](const Verdict& verdict) { printer.print(verdict, std::chrono::system_clock::now()); });
  // The next write may be hours away, so also poll for the reader of a pipe closing it.
  std::array ends{pollfd{stops.get(), POLLIN}, pollfd{STDOUT_FILENO}};
  for (bool is_first = true; poll(ends.data(), ends.size(), snapshot_timeout / 1ms) <= 0;
       is_first = false) {
    finish_output();
    if (is_first && !subscription.wait_for_snapshot({})) {
      std::println(stderr, "precog: {}; still trying", selection.no_agent_message(subscription));
    }
  }
  return 0;
}

int status(const VerdictSelection& selection) {
  const auto subscription = selection.subscribe([](const Verdict&) {});
  if (!subscription.wait_for_snapshot(local_failure_timeout)) {
    const bool gives_up = selection.is_one_local_agent() && !subscription.failure().empty();
    if (gives_up || !subscription.wait_for_snapshot(snapshot_timeout - local_failure_timeout)) {
      throw std::runtime_error{selection.no_agent_message(subscription)};
    }
  }
  auto verdicts = selection.verdicts(subscription);
  sort_worst_first(verdicts);
  std::print("{}", as_text(table_of(verdicts)));
  if (selection.has_unknown_name(subscription))
    throw std::runtime_error{"--shard: the agent watches nothing of that name"};
  return 0;
}

struct WatchArguments {
  SubscriptionOptions subscription;
  bool json = false;
};

std::vector<Option> subscriber_options(SubscriptionOptions& subscription) {
  subscription.insecure = true;  // These commands show verdicts, and obey none.
  subscription.quiet = true;     // They print every failure themselves.
  subscription.agents.clear();
  std::vector options{
      list("ADDR", "ADDR", subscription.agents, "The agent, or a pair; by default 127.0.0.1:6479")
          .checked_by(parse_agent_address),
      list("--shard", "NAME", subscription.shards, "Only this shard or queue; may be repeated")
          .checked_by(name_in_verdicts)};
  add_tls_options(options, subscription.tls);
  return options;
}

}  // namespace

Command watch_command() {
  const auto given = std::make_shared<WatchArguments>();
  auto options = subscriber_options(given->subscription);
  options.push_back(toggle("--json", given->json, "One JSON object a line"));
  return {"watch", "Show verdicts live; piped, print each change", std::move(options),
          [given] { return watch(VerdictSelection{given->subscription}, given->json); }};
}

Command status_command() {
  const auto given = std::make_shared<SubscriptionOptions>();
  return {"status", "Print one table of verdicts", subscriber_options(*given),
          [given] { return status(VerdictSelection{*given}); }};
}

}  // namespace precog::cli
