#include "tools/cli/watch.h"

#include <absl/strings/str_join.h>
#include <poll.h>
#include <precog/subscription.h>

#include <algorithm>
#include <csignal>
#include <format>
#include <print>

#include "common/text.h"
#include "net/address.h"
#include "tools/cli/live_table.h"
#include "tools/cli/print.h"
#include "tools/cli/tls_options.h"

namespace precog::cli {
namespace {

constexpr auto snapshot_timeout = 2000ms;
// For an agent on this machine that has already turned the command away: it may just be starting.
constexpr auto patience_after_failure = 500ms;
constexpr auto redraw_interval = 250ms;

// "list:jobs@host:6379/0" or "postgres:host:5432", but not a Redis host that is called "postgres".
bool names_no_shard(std::string_view text) {
  const auto [kind, rest] = split_once(text, ':');
  const bool is_kind = kind == "queue" || kind == "queues" || kind == "list" || kind == "postgres";
  return is_kind && rest.find(':') != std::string_view::npos;
}

std::string name_in_verdicts(const std::string& given) {
  return names_no_shard(given) ? given : parse_redis_address(given).endpoint.name();
}

// What the command is to show.
class Interest {
 public:
  explicit Interest(SubscriptionOptions given) : options_{std::move(given)} {
    if (options_.agents.empty()) options_.agents.emplace_back(default_agent_address);
    // A subscription can ask only for Redis addresses, so the others are picked out here.
    if (std::ranges::none_of(options_.shards, names_no_shard)) return;
    for (const auto& text : std::exchange(options_.shards, {}))
      picked_.push_back(name_in_verdicts(text));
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

  // The names are not quoted, since one may be a URL with a password.
  bool lacks_any(const Subscription& subscription) const {
    return !std::ranges::all_of(
        picked_, [&](const auto& name) { return subscription.verdict(name).has_value(); });
  }

  bool is_one_local_agent() const {
    return options_.agents.size() == 1 && parse_agent_address(options_.agents.front()).is_local();
  }

  std::string no_agent(const Subscription& subscription) const {
    const std::string reason = printable(subscription.failure());
    std::vector<std::string> agents = options_.agents;
    for (auto& agent : agents) agent = parse_agent_address(agent).name();
    return std::format("no agent answers at {}{}{}", absl::StrJoin(agents, " or "),
                       reason.empty() ? "" : ": ", reason);
  }

 private:
  bool wants(const Verdict& verdict) const {
    return picked_.empty() || std::ranges::any_of(picked_, [&](const auto& name) {
             return name == verdict.shard || std::ranges::count(verdict.aliases, name) > 0;
           });
  }

  SubscriptionOptions options_;
  std::vector<std::string> picked_;
};

int watch_live(const Interest& interest) {
  Terminal terminal;
  LiveTable table;
  const auto subscription =
      interest.subscribe([&](const Verdict& verdict) { table.note(verdict); });
  do {
    std::string complaint;
    if (!subscription.failure().empty()) {
      complaint = interest.no_agent(subscription);
    } else if (!subscription.wait_for_snapshot({})) {
      complaint = "waiting for the agent";
    }
    terminal.draw(table.lines(interest.verdicts(subscription), complaint, terminal.rows()));
  } while (terminal.wait(redraw_interval));
  return 0;
}

int watch(const Interest& interest, bool json) {
  if (!json && Terminal::is_available()) return watch_live(interest);
  const Descriptor stops = catch_signals({SIGINT, SIGTERM});
  ChangePrinter printer{json};
  const auto subscription = interest.subscribe(
      [&](const Verdict& verdict) { printer.print(verdict, std::chrono::system_clock::now()); });
  // The next line may be hours away, so the end of a pipe's reader is watched for too.
  std::array ends{pollfd{stops.get(), POLLIN}, pollfd{STDOUT_FILENO}};
  for (bool is_first = true; poll(ends.data(), ends.size(), snapshot_timeout / 1ms) <= 0;
       is_first = false) {
    finish_output();
    if (is_first && !subscription.wait_for_snapshot({})) {
      std::println(stderr, "precog: {}; still trying", interest.no_agent(subscription));
    }
  }
  return 0;
}

int status(const Interest& interest) {
  const auto subscription = interest.subscribe([](const Verdict&) {});
  if (!subscription.wait_for_snapshot(patience_after_failure)) {
    const bool is_hopeless = interest.is_one_local_agent() && !subscription.failure().empty();
    if (is_hopeless || !subscription.wait_for_snapshot(snapshot_timeout - patience_after_failure)) {
      throw std::runtime_error{interest.no_agent(subscription)};
    }
  }
  auto verdicts = interest.verdicts(subscription);
  sort_worst_first(verdicts);
  std::print("{}", as_text(table_of(verdicts)));
  if (interest.lacks_any(subscription))
    throw std::runtime_error{"--shard: the agent watches nothing of that name"};
  return 0;
}

struct WatchArguments {
  SubscriptionOptions subscription;
  bool json = false;
};

std::vector<Option> subscriber_options(SubscriptionOptions& subscription) {
  subscription.insecure = true;  // These commands show verdicts, and obey none.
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
          [given] { return watch(Interest{given->subscription}, given->json); }};
}

Command status_command() {
  const auto given = std::make_shared<SubscriptionOptions>();
  return {"status", "Print one table of verdicts", subscriber_options(*given),
          [given] { return status(Interest{*given}); }};
}

}  // namespace precog::cli
