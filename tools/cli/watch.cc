#include "tools/cli/watch.h"

#include <fmt/core.h>
#include <precog/subscription.h>

#include <csignal>

#include "tools/cli/live_table.h"
#include "tools/cli/print.h"
#include "tools/cli/tls_options.h"
#include "transport/address.h"

namespace precog::cli {
namespace {

constexpr std::chrono::seconds patience{2};
constexpr std::chrono::milliseconds redraw_interval{250};

std::string no_agent(const SubscriptionOptions& options, const Subscription& subscription) {
  const std::string reason = printable(subscription.failure());
  std::string agents;
  for (const auto& agent : options.agents)
    agents += (agents.empty() ? "" : " or ") + parse_agent_address(agent).name();
  return fmt::format("no agent answers at {}{}{}", agents, reason.empty() ? "" : ": ", reason);
}

int watch_live(const SubscriptionOptions& options) {
  Terminal terminal;
  LiveTable table;
  const Subscription subscription{options, [&](const Verdict& verdict) { table.note(verdict); }};
  do {
    std::string complaint;
    if (!subscription.failure().empty()) {
      complaint = no_agent(options, subscription);
    } else if (!subscription.wait_for_snapshot({})) {
      complaint = "waiting for the agent";
    }
    terminal.draw(table.lines(subscription.verdicts(), complaint, terminal.rows()));
  } while (terminal.wait(redraw_interval));
  return 0;
}

int watch(const SubscriptionOptions& options, bool json) {
  if (!json && Terminal::is_available()) return watch_live(options);
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGINT);
  sigaddset(&stops, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);

  ChangePrinter printer{json};
  const Subscription subscription{options, [&](const Verdict& verdict) {
                                    printer.print(verdict, std::chrono::system_clock::now());
                                  }};
  const timespec first_wait{.tv_sec = patience.count()};
  if (sigtimedwait(&stops, nullptr, &first_wait) > 0) return 0;
  if (!subscription.wait_for_snapshot({})) {
    fmt::print(stderr, "precog: {}; still trying\n", no_agent(options, subscription));
  }
  int signal = 0;
  return sigwait(&stops, &signal);
}

int status(const SubscriptionOptions& options) {
  const Subscription subscription{options};
  if (!subscription.wait_for_snapshot(patience))
    throw std::runtime_error{no_agent(options, subscription)};
  auto verdicts = subscription.verdicts();
  sort_worst_first(verdicts);
  fmt::print("{}", as_text(table_of(verdicts)));
  return 0;
}

SubscriptionOptions with_an_agent(SubscriptionOptions options) {
  if (options.agents.empty()) options.agents = {std::string{default_agent_address}};
  return options;
}

struct Arguments {
  SubscriptionOptions subscription;
  bool json = false;
};

std::vector<Option> subscriber_options(SubscriptionOptions& subscription) {
  subscription.insecure = true;  // These commands show verdicts, and obey none.
  subscription.agents.clear();
  std::vector options{
      list("ADDR", "ADDR", subscription.agents, "The agent, or a pair; by default 127.0.0.1:6479"),
      list("--shard", "URL", subscription.shards, "Only this shard; may be repeated")};
  add_tls_options(options, subscription.tls);
  return options;
}

}  // namespace

Command watch_command() {
  const auto given = std::make_shared<Arguments>();
  auto options = subscriber_options(given->subscription);
  options.push_back(toggle("--json", given->json, "One JSON object a line"));
  return {"watch", "Show verdicts live; piped, print each change", std::move(options),
          [given] { return watch(with_an_agent(given->subscription), given->json); }};
}

Command status_command() {
  const auto given = std::make_shared<SubscriptionOptions>();
  return {"status", "Print one table of verdicts", subscriber_options(*given),
          [given] { return status(with_an_agent(*given)); }};
}

}  // namespace precog::cli
