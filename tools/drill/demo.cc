#include "tools/drill/demo.h"

#include <algorithm>
#include <format>
#include <print>
#include <ranges>
#include <utility>

#include "common/clock.h"
#include "tools/drill/scoring.h"
#include "tools/drill/trial.h"
#include "tools/lab/redis_server.h"
#include "tools/report/table.h"

namespace precog::drill {
namespace {

constexpr Duration row_time = 1s;
constexpr int marks_in_row = row_time / story_step;

// What became of a call, from best to worst.
enum class CallClass : std::uint8_t { served, rerouted, disrupted, failed };

CallClass classify(const CallRecord& record) {
  if (record.bad()) return CallClass::failed;
  if (record.timed_out || record.got_error) return CallClass::disrupted;
  return record.answered_by == Responder::fallback ? CallClass::rerouted : CallClass::served;
}

std::string mark(CallClass call_class) {
  constexpr std::array marks{'.', '>', '!', 'X'};
  constexpr std::array terminal_colours{32, 36, 33, 31};
  const auto index = std::to_underlying(call_class);
  static const bool in_colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  return in_colour ? std::format("\033[1;{}m{}\033[0m", terminal_colours.at(index), marks.at(index))
                   : std::string{marks.at(index)};
}

// One second of a strategy's calls: a mark for the worst class in each tenth of it, then the number
// of calls in the worst class of all.
std::string format_second(const TrialHistory& history, Duration from) {
  std::array<CallClass, marks_in_row> worst{};
  std::array<int, 4> counts{};
  bool timeouts = false;
  for (const CallRecord& record : history.records) {
    if (!Interval{from, from + row_time}.contains(record.call.due)) continue;
    CallClass& tenth = worst.at((record.call.due - from) / story_step);
    tenth = std::max(tenth, classify(record));
    ++counts.at(std::to_underlying(classify(record)));
    timeouts |= record.timed_out;
  }
  std::string marks;
  for (const CallClass call_class : worst) marks += mark(call_class);
  const auto index = std::to_underlying(std::ranges::max(worst));
  const std::array words{"", "rerouted", timeouts ? "timed out" : "got an error", "failed"};
  return std::format("{} {:<17}", marks,
                     index == 0 ? "" : std::format("{} {}", counts.at(index), words.at(index)));
}

std::string format_verdict(const Verdict& verdict) {
  const auto scopes = names(verdict.scopes) | std::views::join_with(std::string_view{", "}) |
                      std::ranges::to<std::string>();
  switch (verdict.state) {
    case State::ok: return "precog: all clear";
    case State::cut: return std::format("precog cuts {}: {}", scopes, verdict.evidence);
    case State::warn: return "precog warns: " + verdict.evidence;
    default: return "precog cannot tell: " + verdict.evidence;
  }
}

// The injections and precog's verdicts, in order of time.
std::multimap<Duration, std::string> annotations(const Plan& plan,
                                                 const TrialHistory& with_precog) {
  std::multimap<Duration, std::string> items;
  std::optional<Injection::Action> before;
  for (const Injection& injection : plan.injections) {
    if (std::exchange(before, injection.action) == injection.action) continue;
    items.emplace(injection.at, injection.action == Injection::Action::script
                                    ? "someone runs a slow command"
                                : injection.action == Injection::Action::leak
                                    ? "a buggy program starts to leak connections"
                                    : "the buggy program is stopped");
  }
  State last = State::blind;
  for (const auto& [at, verdict] : with_precog.verdicts) {
    const bool still_ok =
        std::exchange(last, verdict.state) == State::ok && verdict.state == State::ok;
    if (!still_ok) items.emplace(at, format_verdict(verdict));
  }
  return items;
}

// The connection count from INFO. `reply_pending` says that the previous INFO is unanswered.
std::string redis_status(BlockingConnection& redis, bool& reply_pending) {
  if (reply_pending && !redis.receive(clock_now())) return "not answering";
  redis.queue(std::array<std::string_view, 2>{"INFO", "clients"});
  const auto info = redis.receive(clock_now() + deadline);
  reply_pending = !info;
  if (!info) return "not answering";
  return std::format("{:.0f}/{:.0f} connections", lab::info_number(*info, "connected_clients"),
                     lab::info_number(*info, "maxclients"));
}

void print_rows(const Trial& trial, const std::stop_token& stop) {
  auto redis = trial.shard().connect();
  bool reply_pending = false;
  for (Duration from{}; from < trial.plan().length; from += row_time) {
    if (!sleep_until(trial.start() + from + row_time / 2, stop)) return;
    const std::string state = redis_status(redis, reply_pending);
    // By then each call of this second has been answered or has failed.
    sleep_until(trial.start() + from + row_time + deadline, stop);
    if (clock_now() < trial.start() + from + row_time) return;
    const TrialHistory with_precog = trial.history_so_far(1);
    for (const auto& [at, text] : annotations(trial.plan(), with_precog)) {
      if (Interval{from, from + row_time}.contains(at))
        std::println("{:7.3f} s  * {}", to_seconds(at), text);
    }
    std::println("{:3} s  {:<22}{}{}", from / 1s, state,
                 format_second(trial.history_so_far(0), from), format_second(with_precog, from));
    std::fflush(stdout);
  }
}

void print_totals(const std::vector<TrialHistory>& histories) {
  report::Table table{{"In all"},
                      {{"calls made"},
                       {"waited out a timeout"},
                       {"got an error from Redis"},
                       {"were not answered in time"},
                       {"time spent waiting in vain"}}};
  table.header.insert(table.header.end(), {"without precog", "with precog"});
  for (const TrialHistory& history : histories) {
    const ScenarioResult result = score(history);
    auto row = table.rows.begin();
    for (const double count : {result.sent(), result.timeouts(), result.errors(), result.bad()}) {
      (row++)->push_back(std::format("{:.0f}", count));
    }
    row->push_back(std::format("{:.1f} s", result.wasted_wait_ms() / 1000));
  }
  std::println("\n{}", report::as_text(table));

  // score() times warnings and cuts against the first fault in the history.
  TrialHistory history = histories.back();
  if (const ScenarioResult result = score(history); result.has_cut_ms()) {
    std::println("precog detected the slow command {:.0f} ms after it began.", result.cut_ms());
  }
  history.faults.erase(history.faults.begin());
  if (const ScenarioResult result = score(history); result.has_warned_ms()) {
    std::println("It forecast the leak {:.1f} s before Redis ran out of connections.",
                 -result.warned_ms() / 1000);
  }
}

}  // namespace

void run_demo() {
  const std::array strategies{StrategyConfig{"plain"}, StrategyConfig{"precog"}};
  Trial trial{find_scenario("demo"), strategies, 1};
  std::print(
      "Two applications read from one real Redis, and can fall back on a slower database.\n"
      "One falls back after an error or a timeout. The other also listens to precog.\n"
      "Each mark is the worst that happened to a call in a tenth of a second:\n\n"
      "  {} Redis answered                    {} hit a timeout or an error, then fell back\n"
      "  {} went straight to the fallback     {} got no answer within {} ms\n\n"
      "{:<7}{:<22}{:<28}{}\n",
      mark(CallClass::served), mark(CallClass::disrupted), mark(CallClass::rerouted),
      mark(CallClass::failed), deadline / 1ms, "", "Redis", "without precog", "with precog");
  std::fflush(stdout);

  std::vector<TrialHistory> histories;
  {
    const std::jthread printer{[&](const std::stop_token& stop) {
      try {
        print_rows(trial, stop);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The output or the server is gone, and the main thread will find that out too.
      }
    }};
    histories = trial.run();
  }
  print_totals(histories);
}

}  // namespace precog::drill
