// A sidecar and a store for a long time, on a host with no CPU to spare and no fault injected.
#include <precog/store.h>
#include <unistd.h>

#include <atomic>
#include <format>
#include <list>
#include <print>

#include "common/clock.h"
#include "tools/bench/fetch.h"
#include "tools/bench/rig.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/watcher.h"

namespace precog::bench {
namespace {

constexpr int shards = 12;
constexpr int callers = 24;
constexpr auto call_gap = 4ms;
constexpr double keys = 200'000;
constexpr int reports = 12;

class Tally {
 public:
  void count(const Result& result) {
    ++calls_;
    if (result.answered()) return;
    const std::lock_guard lock{mutex_};
    ++failures_[std::format("{}, {}", name(result.status), name(result.reason))];
  }

  std::int64_t calls() const { return calls_; }

  std::map<std::string, int> failures() const {
    const std::lock_guard lock{mutex_};
    return failures_;
  }

 private:
  std::atomic<std::int64_t> calls_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, int> failures_;
};

// No call has a fallback, so a cut that turns one away makes it fail.
void keep_calling(const std::stop_token& stop, Store& store, Tally& tally) {
  const std::string value(200, 'v');
  for (auto due = clock_now(); !stop.stop_requested(); due += call_gap) {
    std::this_thread::sleep_until(due);
    const auto key = std::format("key:{:.0f}", uniform(0, keys));
    tally.count(uniform(0, 1) < 0.2 ? store.set(key, value) : store.get(key));
  }
}

// Each spell in a state other than ok, and how long it lasted.
void report_spells(const lab::Watcher& watcher, Instant start) {
  std::map<std::string, lab::Watcher::Change> latest;
  std::map<std::string, std::vector<double>> lengths;
  const auto end_spell = [&](const lab::Watcher::Change& spell, Instant at) {
    const Verdict& verdict = spell.verdict;
    if (spell.at < start || verdict.state == State::ok) return;
    const double length = ms_between(spell.at, at);
    auto& alike = lengths[std::format("{} for {}", name(verdict.state), verdict.cause)];
    alike.push_back(length);
    if (alike.size() <= 10) {
      std::println("  at {:.0f} s, for {:.1f} ms: {} {}", ms_between(start, spell.at) / 1000,
                   length, verdict.shard, summary(verdict));
    }
  };
  for (const auto& change : watcher.changes()) {
    end_spell(std::exchange(latest[change.verdict.shard], change), change.at);
  }
  for (const auto& [shard, change] : latest) end_spell(change, clock_now());
  print_row("kinds of cut, warning or blindness", std::to_string(lengths.size()));
  for (const auto& [kind, all] : lengths) {
    print_row(kind + ": times; ms each", std::format("{}; {}", all.size(), spread(all)));
  }
}

}  // namespace

void soak(std::chrono::seconds duration) {
  const std::list<lab::RedisServer> servers(shards);
  const lab::ScratchDirectory traces;
  const lab::ReservedPort page;
  std::vector<std::string> arguments{"--record", traces.path(), "--http", page.address()};
  StoreOptions options;
  for (const auto& server : servers) {
    arguments.insert(arguments.end(), {"--redis", server.address()});
    options.shards.push_back({server.address()});
  }
  lab::AgentProcess agent{arguments};
  lab::Watcher watcher{{.agents = {agent.address()}}};
  for (int i = 0; i < shards; ++i) watcher.await(State::ok);
  options.gate.agents = {agent.address()};
  Store store{options};

  std::list<lab::Process> hogs;
  while (hogs.size() < std::thread::hardware_concurrency()) {
    hogs.emplace_back(std::vector<std::string>{"sh", "-c", "while :; do :; done"},
                      lab::Process::Options{});
  }
  Tally tally;
  const auto start = clock_now();
  std::list<std::jthread> threads(callers);
  for (auto& thread : threads)
    thread = std::jthread{keep_calling, std::ref(store), std::ref(tally)};

  for (int report = 1; report <= reports; ++report) {
    const auto due = start + Duration{duration} * report / reports;
    while (clock_now() < due) {
      for (const char* path : {"/metrics", "/data/fleet"}) fetch(page.number(), path);
      std::this_thread::sleep_until(std::min(due, clock_now() + 5s));
    }
    const pid_t pid = agent.process().pid();
    print_row(std::format("{:.0f} s: agent's MB, descriptors; callers' MB, descriptors; calls",
                          ms_between(start, due) / 1000),
              std::format("{:.1f}, {}; {:.1f}, {}; {}", resident_megabytes(pid), descriptors(pid),
                          resident_megabytes(getpid()), descriptors(getpid()), tally.calls()));
  }
  threads.clear();
  print_row("kinds of failed call", std::to_string(tally.failures().size()));
  for (const auto& [kind, count] : tally.failures()) print_row(kind, std::to_string(count));
  report_spells(watcher, start);
}

}  // namespace precog::bench
