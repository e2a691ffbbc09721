// The strategies that use precog's client library, with its defaults, and a real agent process.
#include <precog/store.h>
#include <precog/subscription.h>

#include <format>

#include "common/clock.h"
#include "tools/drill/concurrent_log.h"
#include "tools/drill/strategy.h"
#include "tools/lab/eventually.h"
#include "tools/lab/process.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog::drill {
namespace {

class StoreClient : public Client {
 public:
  StoreClient(const std::string& shard, const std::string& agent, int workers)
      : store_{{.shards = {{shard}},
                .deadline = deadline,
                .connections = workers,
                .gate = {.agents = {agent}}}},
        gate_{store_.gate().shard(shard)} {
    if (!store_.gate().wait_for_agent(20s))
      throw std::runtime_error{"a client did not reach the agent"};
    store_.call({"GET", "key:0"});  // Connects beforehand, as the rivals' workers do.
  }

  void handle(CallContext& context) override {
    if (context.kind() == CallKind::new_connection) {
      call_on_new_connection(context);
    } else {
      call_through_store(context);
    }
  }

 private:
  void call_through_store(CallContext& context) {
    CallOptions options{.started = context.expiry() - deadline,
                        .sheddable = context.kind() == CallKind::sheddable};
    if (runs_script(context.kind())) options.scope = Scope::reads;
    if (has_fallback(context.kind())) {
      options.fallback = [&](Deadline) {
        if (context.ask_fallback() != CallerConnection::Status::answered)
          throw std::runtime_error{"no answer"};
        return Reply{};
      };
    }
    const auto words = command_for(context.call());
    const Result result =
        store_.call(std::vector<std::string_view>{words.begin(), words.end()}, options);
    const bool failed = result.reason == Reason::connection || result.reason == Reason::unavailable;
    if (result.source == Result::Source::primary) {
      context.record_reply(result.reply);
    } else if (failed) {
      context.record_error();
    } else if (result.reason == Reason::timeout) {
      context.record_timeout();
    } else {
      context.refuse();
    }
  }

  // The store pools its connections, so a caller that makes its own uses the gate.
  void call_on_new_connection(CallContext& context) {
    constexpr Duration timeout = deadline * 3 / 5;  // The same as the store's.
    const Permit connect =
        gate_.admit({.scope = Scope::connects, .has_fallback = true}, context.expiry());
    if (connect) {
      const int cut = connect.action == Permit::Action::trial ? -1 : gate_.cut_descriptor();
      const Instant began = clock_now();
      switch (context.ask_shard(timeout, cut)) {
        case CallerConnection::Status::answered: gate_.report(connect, Attempt::answered); return;
        case CallerConnection::Status::waiting:
          gate_.report(connect,
                       clock_now() < began + timeout ? Attempt::withdrawn : Attempt::unanswered);
          break;
        default: gate_.report(connect, Attempt::not_run);
      }
    }
    context.ask_fallback();
  }

  Store store_;
  ShardGate& gate_;
};

class AgentStrategy : public Strategy {
 public:
  // `command` starts an agent, given --redis and --listen.
  AgentStrategy(std::vector<std::string> command, const Ports& ports)
      : shard_{std::format("127.0.0.1:{}", ports.shard_port)} {
    command.insert(command.end(), {"--redis", shard_, "--listen", port_.address()});
    agent_.emplace(command, lab::Process::Options{.output = directory_.path() / "log"});
    subscription_.emplace(SubscriptionOptions{.agents = {port_.address()}},
                          [this, last = Verdict{}](const Verdict& verdict) mutable {
                            if (same_headline(std::exchange(last, verdict), verdict)) return;
                            verdicts_.add({clock_now(), verdict});
                          });
    const auto is_watching = [&] {
      const auto verdict = subscription_->verdict(shard_);
      return verdict && verdict->state != State::blind;
    };
    lab::eventually([&] {
      throw_if_interrupted();
      return is_watching() || agent_->wait({});
    });
    if (!is_watching())
      throw std::runtime_error{"the agent did not start: " + directory_.read("log")};
  }

  std::unique_ptr<Client> make_client(int workers) override {
    return std::make_unique<StoreClient>(shard_, port_.address(), workers);
  }

  bool has_own_connections() const override { return true; }

  std::vector<TimedVerdict> verdicts(Instant start) const override {
    std::vector<TimedVerdict> all;
    for (const auto& [at, verdict] : verdicts_.entries()) all.push_back({at - start, verdict});
    return all;
  }

 private:
  std::string shard_;
  lab::ScratchDirectory directory_;
  lab::ReservedPort port_;
  std::optional<lab::Process> agent_;
  ConcurrentLog<std::pair<Instant, Verdict>> verdicts_;
  std::optional<Subscription> subscription_;
};

}  // namespace

std::unique_ptr<Strategy> start_static(const Strategy::Setting& setting,
                                       const Strategy::Ports& ports) {
  return std::make_unique<AgentStrategy>(
      std::vector<std::string>{lab::sibling_program("precog-drill"), "static-agent", "--silence",
                               std::to_string(setting.at("silence")), "--limit",
                               std::to_string(setting.at("limit"))},
      ports);
}

std::unique_ptr<Strategy> start_precog(const Strategy::Setting& /*setting*/,
                                       const Strategy::Ports& ports) {
  return std::make_unique<AgentStrategy>(
      std::vector<std::string>{lab::sibling_program("precog"), "agent", "--deadline",
                               std::format("{}ms", deadline / 1ms)},
      ports);
}

}  // namespace precog::drill
