// The arms that use precog's client library, with its defaults, and a real agent process.
#include <precog/store.h>
#include <precog/subscription.h>

#include <format>

#include "common/clock.h"
#include "tools/drill/journal.h"
#include "tools/drill/strategy.h"
#include "tools/lab/eventually.h"
#include "tools/lab/process.h"
#include "tools/lab/scratch.h"

namespace precog::drill {
namespace {

class StoreClient : public Client {
 public:
  StoreClient(const std::string& shard, const std::string& agent, int workers)
      : store_{{.shards = {{shard}},
                .deadline = std::chrono::microseconds{deadline / 1us},
                .connections = workers,
                .gate = {.agents = {agent}}}},
        gate_{store_.gate().shard(shard)} {
    if (!store_.gate().wait_for_agent(20s))
      throw std::runtime_error{"a client did not reach the agent"};
    store_.call({"GET", "key:0"});  // Connects, as the other arms' workers do beforehand.
  }

  void handle(CallContext& errand) override {
    if (errand.kind() == Kind::visit) {
      visit(errand);
    } else {
      call(errand);
    }
  }

 private:
  void call(CallContext& errand) {
    CallOptions options{.started = errand.expiry() - deadline,
                        .sheddable = errand.kind() == Kind::report};
    if (runs_script(errand.kind())) options.scope = Scope::reads;
    if (has_fallback(errand.kind())) {
      options.fallback = [&](Deadline) {
        if (errand.ask_fallback() != CallerConnection::Status::answered)
          throw std::runtime_error{"no answer"};
        return Reply{};
      };
    }
    const auto words = command_for(errand.call());
    const precog::Result result =
        store_.call(std::vector<std::string_view>{words.begin(), words.end()}, options);
    const bool failed = result.reason == Reason::connection || result.reason == Reason::unavailable;
    if (result.source == precog::Result::Source::primary) {
      errand.note_reply(result.reply);
    } else if (failed) {
      errand.note_error();
    } else if (result.reason == Reason::timeout) {
      errand.note_timeout();
    } else {
      errand.refuse();
    }
  }

  // The store pools its connections, so a caller that makes its own uses the gate.
  void visit(CallContext& errand) {
    constexpr Duration patience = deadline * 3 / 5;  // The store's.
    const Permit connect =
        gate_.admit({.scope = Scope::connects, .has_fallback = true}, errand.expiry());
    if (connect) {
      const int cut = connect.action == Permit::Action::trial ? -1 : gate_.cut_descriptor();
      const Instant began = clock_now();
      switch (errand.ask_shard(patience, cut)) {
        case CallerConnection::Status::answered: gate_.report(connect, Attempt::answered); return;
        case CallerConnection::Status::waiting:
          gate_.report(connect,
                       clock_now() < began + patience ? Attempt::withdrawn : Attempt::unanswered);
          break;
        default: gate_.report(connect, Attempt::not_run);
      }
    }
    errand.ask_fallback();
  }

  Store store_;
  ShardGate& gate_;
};

class Gated : public Strategy {
 public:
  // `command` starts an agent, given --redis and --listen.
  Gated(std::vector<std::string> command, const Ground& ground)
      : shard_{std::format("127.0.0.1:{}", ground.shard_port)} {
    command.insert(command.end(), {"--redis", shard_, "--listen", port_.address()});
    agent_.emplace(command, lab::Process::Options{.output = directory_.path() / "log"});
    subscription_.emplace(SubscriptionOptions{.agents = {port_.address()}},
                          [this, last = Verdict{}](const Verdict& verdict) mutable {
                            if (same_headline(std::exchange(last, verdict), verdict)) return;
                            heard_.add({clock_now(), verdict});
                          });
    const auto is_watching = [&] {
      const auto verdict = subscription_->verdict(shard_);
      return verdict && verdict->state != State::blind;
    };
    lab::eventually([&] {
      pause_until({});
      return is_watching() || agent_->wait({});
    });
    if (!is_watching())
      throw std::runtime_error{"the agent did not start: " + directory_.read("log")};
  }

  std::unique_ptr<Client> make_client(int workers) override {
    return std::make_unique<StoreClient>(shard_, port_.address(), workers);
  }

  bool brings_connections() const override { return true; }

  std::vector<Announcement> announcements(Instant start) const override {
    std::vector<Announcement> all;
    for (const auto& [at, verdict] : heard_.entries()) all.push_back({at - start, verdict});
    return all;
  }

 private:
  std::string shard_;
  lab::ScratchDirectory directory_;
  lab::ReservedPort port_;
  std::optional<lab::Process> agent_;
  Journal<std::pair<Instant, Verdict>> heard_;
  std::optional<Subscription> subscription_;
};

}  // namespace

std::unique_ptr<Strategy> static_arm(const Strategy::Setting& setting,
                                     const Strategy::Ground& ground) {
  return std::make_unique<Gated>(
      std::vector<std::string>{lab::sibling_program("precog-drill"), "static-agent", "--silence",
                               std::to_string(setting.at("silence")), "--limit",
                               std::to_string(setting.at("limit"))},
      ground);
}

std::unique_ptr<Strategy> precog_arm(const Strategy::Setting& /*setting*/,
                                     const Strategy::Ground& ground) {
  return std::make_unique<Gated>(
      std::vector<std::string>{lab::sibling_program("precog"), "agent", "--deadline",
                               std::format("{}ms", deadline / 1ms)},
      ground);
}

}  // namespace precog::drill
