#include "tools/cli/watch.h"

#include <fmt/core.h>
#include <precog/subscription.h>

#include <algorithm>
#include <csignal>

#include "tools/cli/print.h"
#include "tools/cli/tls_options.h"
#include "tools/report/table.h"
#include "transport/address.h"

namespace precog::cli {
namespace {

constexpr std::chrono::seconds patience{2};

std::string no_agent(const SubscriptionOptions& options, const Subscription& subscription) {
  const std::string reason = printable(subscription.failure());
  std::string agents;
  for (const auto& agent : options.agents)
    agents += (agents.empty() ? "" : " or ") + parse_agent_address(agent).name();
  return fmt::format("no agent answers at {}{}{}", agents, reason.empty() ? "" : ": ", reason);
}

int urgency(const Verdict& verdict) {
  return verdict.state == State::cut ? 4 : static_cast<int>(verdict.state);
}

std::string role_of(const Verdict& verdict) {
  const bool unfit = verdict.replica && !verdict.replica->fit;
  return fmt::format("{}{}", name(verdict.role), unfit ? " (unfit)" : "");
}

int watch(const SubscriptionOptions& options, bool json) {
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
  std::ranges::sort(verdicts, {}, [](const Verdict& verdict) {
    return std::pair<int, std::string_view>{-urgency(verdict), verdict.shard};
  });
  report::Table table{.header = {"SHARD", "ROLE", "STATE", "CAUSE", "EVIDENCE"},
                      .label_columns = 5};
  for (const Verdict& verdict : verdicts) {
    table.rows.push_back({printable(verdict.shard), role_of(verdict), headline(verdict),
                          printable(verdict.cause), printable(verdict.evidence)});
  }
  fmt::print("{}", as_text(table));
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
  return {"watch", "Print verdicts as they change", std::move(options),
          [given] { return watch(with_an_agent(given->subscription), given->json); }};
}

Command status_command() {
  const auto given = std::make_shared<SubscriptionOptions>();
  return {"status", "Print one table of verdicts", subscriber_options(*given),
          [given] { return status(with_an_agent(*given)); }};
}

}  // namespace precog::cli
