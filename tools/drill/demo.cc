#include "tools/drill/demo.h"

#include <algorithm>
#include <format>
#include <print>
#include <ranges>

#include "common/clock.h"
#include "tools/drill/figures.h"
#include "tools/drill/injector.h"
#include "tools/drill/trial.h"
#include "tools/report/table.h"

namespace precog::drill {
namespace {

constexpr Duration row_time = 1s;
constexpr int marks_in_row = row_time / story_step;

// What became of a call, from best to worst.
enum class Fate : std::uint8_t { served, rerouted, suffered, failed };

Fate fate_of(const Record& record) {
  if (record.bad()) return Fate::failed;
  if (record.timed_out || record.met_error) return Fate::suffered;
  return record.source == Source::fallback ? Fate::rerouted : Fate::served;
}

std::string mark(Fate fate) {
  constexpr std::array marks{'.', '>', '!', 'X'};
  constexpr std::array terminal_colours{32, 36, 33, 31};
  const auto index = static_cast<std::size_t>(fate);
  static const bool in_colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  return in_colour ? std::format("\033[1;{}m{}\033[0m", terminal_colours.at(index), marks.at(index))
                   : std::string{marks.at(index)};
}

// One caller's second: the worst fate in each tenth of it, and a count of the worst of all.
std::string tell_second(const History& history, Duration from) {
  std::array<Fate, marks_in_row> worst{};
  std::array<int, 4> counts{};
  bool timeouts = false;
  for (const Record& record : history.records) {
    if (!Interval{from, from + row_time}.contains(record.call.due)) continue;
    Fate& tenth = worst.at((record.call.due - from) / story_step);
    tenth = std::max(tenth, fate_of(record));
    ++counts.at(static_cast<std::size_t>(fate_of(record)));
    timeouts |= record.timed_out;
  }
  std::string marks;
  for (const Fate fate : worst) marks += mark(fate);
  const auto index = static_cast<std::size_t>(std::ranges::max(worst));
  const std::array words{"", "rerouted", timeouts ? "timed out" : "got an error", "failed"};
  return std::format("{} {:<17}", marks,
                     index == 0 ? "" : std::format("{} {}", counts.at(index), words.at(index)));
}

std::string tell_verdict(const Verdict& verdict) {
  const auto scopes = names(verdict.scopes) | std::views::join_with(std::string_view{", "}) |
                      std::ranges::to<std::string>();
  switch (verdict.state) {
    case State::ok: return "precog: all clear";
    case State::cut: return std::format("precog cuts {}: {}", scopes, verdict.evidence);
    case State::warn: return "precog warns: " + verdict.evidence;
    default: return "precog cannot tell: " + verdict.evidence;
  }
}

// What the drill did and what precog said, in order of time.
std::multimap<Duration, std::string> news(const Plan& plan, const History& with_precog) {
  std::multimap<Duration, std::string> items;
  std::optional<Event::Action> before;
  for (const Event& event : plan.events) {
    if (std::exchange(before, event.action) == event.action) continue;
    items.emplace(event.at, event.action == Event::Action::script ? "someone runs a slow command"
                            : event.action == Event::Action::leak
                                ? "a buggy program starts to leak connections"
                                : "the buggy program is stopped");
  }
  State last = State::blind;
  for (const auto& [at, verdict] : with_precog.announcements) {
    const bool still_ok =
        std::exchange(last, verdict.state) == State::ok && verdict.state == State::ok;
    if (!still_ok) items.emplace(at, tell_verdict(verdict));
  }
  return items;
}

// Redis's own account of itself. `asked` carries an unanswered question over to the next call.
std::string ask_redis(BlockingConnection& redis, bool& asked) {
  if (asked && !redis.receive(clock_now())) return "not answering";
  redis.queue(std::array<std::string_view, 2>{"INFO", "clients"});
  const auto info = redis.receive(clock_now() + deadline);
  asked = !info;
  if (!info) return "not answering";
  return std::format("{:.0f}/{:.0f} connections", info_field(*info, "connected_clients"),
                     info_field(*info, "maxclients"));
}

void narrate(const Trial& trial, const std::stop_token& stop) {
  auto redis = trial.shard().connect();
  bool asked = false;
  for (Duration from{}; from < trial.plan().length; from += row_time) {
    if (!sleep_until(trial.start() + from + row_time / 2, stop)) return;
    const std::string state = ask_redis(redis, asked);
    // By then each call of this second has been answered or has failed.
    sleep_until(trial.start() + from + row_time + deadline, stop);
    if (clock_now() < trial.start() + from + row_time) return;
    const History with_precog = trial.so_far(1);
    for (const auto& [at, text] : news(trial.plan(), with_precog)) {
      if (Interval{from, from + row_time}.contains(at))
        std::println("{:7.3f} s  * {}", in_seconds(at), text);
    }
    std::println("{:3} s  {:<22}{}{}", from / 1s, state, tell_second(trial.so_far(0), from),
                 tell_second(with_precog, from));
    std::fflush(stdout);
  }
}

void conclude(const std::vector<History>& histories) {
  report::Table table{{"In all"},
                      {{"calls made"},
                       {"waited out a timeout"},
                       {"got an error from Redis"},
                       {"were not answered in time"},
                       {"time spent waiting in vain"}}};
  table.header.insert(table.header.end(), {"without precog", "with precog"});
  for (const History& history : histories) {
    const Result result = score(history);
    auto row = table.rows.begin();
    for (const double count : {result.sent(), result.timeouts(), result.errors(), result.bad()}) {
      (row++)->push_back(std::format("{:.0f}", count));
    }
    row->push_back(std::format("{:.1f} s", result.wasted_wait_ms() / 1000));
  }
  std::println("\n{}", report::as_text(table));

  // score() times the alarms of the first fault that it is shown.
  History history = histories.back();
  if (const Result result = score(history); result.has_cut_ms()) {
    std::println("precog detected the slow command {:.0f} ms after it began.", result.cut_ms());
  }
  history.faults.erase(history.faults.begin());
  if (const Result result = score(history); result.has_warned_ms()) {
    std::println("It forecast the leak {:.1f} s before Redis ran out of connections.",
                 -result.warned_ms() / 1000);
  }
}

}  // namespace

void run_demo() {
  const std::array entrants{StrategyConfig{"plain"}, StrategyConfig{"precog"}};
  Trial trial{find_scenario("demo"), entrants, 1};
  std::print(
      "Two applications read from one real Redis, and can fall back on a slower database.\n"
      "One falls back after an error or a timeout. The other also listens to precog.\n"
      "Each mark is the worst that happened to a call in a tenth of a second:\n\n"
      "  {} Redis answered                    {} hit a timeout or an error, then fell back\n"
      "  {} went straight to the fallback     {} got no answer within {} ms\n\n"
      "{:<7}{:<22}{:<28}{}\n",
      mark(Fate::served), mark(Fate::suffered), mark(Fate::rerouted), mark(Fate::failed),
      deadline / 1ms, "", "Redis", "without precog", "with precog");
  std::fflush(stdout);

  std::vector<History> histories;
  {
    const std::jthread narrator{[&](const std::stop_token& stop) {
      try {
        narrate(trial, stop);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The output or the server is gone, and the main thread will find that out too.
      }
    }};
    histories = trial.run();
  }
  conclude(histories);
}

}  // namespace precog::drill
