// Runs an agent and a store for a long time, on a host with no CPU to spare and no fault injected.
#include <precog/store.h>
#include <unistd.h>

#include <atomic>
#include <format>
#include <list>
#include <print>

#include "common/clock.h"
#include "tools/bench/agent_bench.h"
#include "tools/bench/http_get.h"
#include "tools/bench/measure.h"
#include "tools/bench/process_usage.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"
#include "tools/lab/verdict_recorder.h"

namespace precog::bench {
namespace {

constexpr int shards = 12;
constexpr int callers = 24;
constexpr auto call_gap = 4ms;
constexpr double keys = 200'000;
constexpr int reports = 12;

class CallCounter {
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
void keep_calling(const std::stop_token& stop, Store& store, CallCounter& counter) {
  const std::string value(200, 'v');
  for (auto due = clock_now(); !stop.stop_requested(); due += call_gap) {
    std::this_thread::sleep_until(due);
    const auto key = std::format("key:{:.0f}", uniform(0, keys));
    counter.count(uniform(0, 1) < 0.2 ? store.set(key, value) : store.get(key));
  }
}

// Prints each period in a state other than ok, and how long it lasted.
void print_episodes(const lab::VerdictRecorder& watcher, Instant start) {
  std::map<std::string, lab::VerdictRecorder::Change> latest;
  std::map<std::string, std::vector<double>> lengths;
  const auto end_episode = [&](const lab::VerdictRecorder::Change& episode, Instant at) {
    const Verdict& verdict = episode.verdict;
    if (episode.at < start || verdict.state == State::ok) return;
    const double length = ms_between(episode.at, at);
    auto& alike = lengths[std::format("{} for {}", name(verdict.state), verdict.cause)];
    alike.push_back(length);
    if (alike.size() <= 10) {
      std::println("  at {:.0f} s, for {:.1f} ms: {} {}", to_seconds(episode.at - start), length,
                   verdict.shard, summary(verdict));
    }
  };
  for (const auto& change : watcher.changes()) {
    end_episode(std::exchange(latest[change.verdict.shard], change), change.at);
  }
  for (const auto& [shard, change] : latest) end_episode(change, clock_now());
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
  lab::VerdictRecorder watcher{{.agents = {agent.address()}}};
  for (int i = 0; i < shards; ++i) watcher.await(State::ok);
  options.gate.agents = {agent.address()};
  Store store{options};

  std::list<lab::Process> spinners;
  while (spinners.size() < std::thread::hardware_concurrency()) {
    spinners.emplace_back(std::vector<std::string>{"sh", "-c", "while :; do :; done"},
                          lab::Process::Options{});
  }
  CallCounter counter;
  const auto start = clock_now();
  std::list<std::jthread> threads(callers);
  for (auto& thread : threads)
    thread = std::jthread{keep_calling, std::ref(store), std::ref(counter)};

  for (int report = 1; report <= reports; ++report) {
    const auto due = start + Duration{duration} * report / reports;
    while (clock_now() < due) {
      for (const char* path : {"/metrics", "/data/fleet"}) http_get(page.number(), path);
      std::this_thread::sleep_until(std::min(due, clock_now() + 5s));
    }
    const pid_t pid = agent.process().pid();
    print_row(
        std::format("{:.0f} s: agent's MB, descriptors; callers' MB, descriptors; calls",
                    to_seconds(due - start)),
        std::format("{:.1f}, {}; {:.1f}, {}; {}", resident_megabytes(pid), open_descriptors(pid),
                    resident_megabytes(getpid()), open_descriptors(getpid()), counter.calls()));
  }
  threads.clear();
  print_row("kinds of failed call", std::to_string(counter.failures().size()));
  for (const auto& [kind, count] : counter.failures()) print_row(kind, std::to_string(count));
  print_episodes(watcher, start);
}

}  // namespace precog::bench
