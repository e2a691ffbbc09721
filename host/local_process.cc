#include "host/local_process.h"

#include <ctime>
#include <filesystem>
#include <format>
#include <utility>

#include "common/text.h"
#include "host/proc_files.h"

namespace precog {
namespace {

using models::ThreadState;

constexpr int agreements_needed = 2;
// INFO rounds its user and system times down, each to a microsecond.
constexpr Duration rounding = 3us;
constexpr std::uint64_t exiting_flag = 0x4;
// Valkey can start and stop I/O threads while it runs.
constexpr int infos_between_thread_checks = 20;

// Redis and Valkey name them io_thd_1 and so on. INFO will not do: it says only whether they are at
// work, which begins with the very load that holds INFO up.
bool has_io_threads(pid_t pid) {
  std::error_code error;
  for (std::filesystem::directory_iterator thread{std::format("/proc/{}/task", pid), error};
       thread != std::filesystem::directory_iterator{}; thread.increment(error)) {
    if (read_file(thread->path() / "comm").value_or("").starts_with("io_thd")) return true;
  }
  return false;
}

}  // namespace

void LocalProcess::before_info() {
  if (stat_ && ++infos_since_thread_check_ == infos_between_thread_checks) open_io_counts();
  if (stat_ || !reported_pid_) return;
  const auto clock = read_cpu_clock();
  // The last INFO ran between the reading before it and this one.
  const bool agrees = clock && clock_before_ && reported_cpu_time_ &&
                      *clock_before_ <= *reported_cpu_time_ + rounding &&
                      *reported_cpu_time_ <= *clock;
  agreements_ = agrees ? agreements_ + 1 : 0;
  clock_before_ = clock;
  reported_cpu_time_.reset();
  if (agreements_ < agreements_needed) return;
  const auto folder = std::format("/proc/{0}/task/{0}/", *reported_pid_);
  schedstat_ = open_file(folder + "schedstat");
  open_io_counts();
  // Last, so that all are tried again if descriptors have run out.
  stat_ = open_file(folder + "stat");
}

void LocalProcess::after_info(std::optional<pid_t> pid, std::optional<Duration> cpu_time) {
  if (pid != reported_pid_) forget();
  reported_pid_ = pid;
  reported_cpu_time_ = cpu_time;
}

// The main thread's reads show its progress only if it reads each request itself. With I/O threads
// it works through a long queue without one system call.
void LocalProcess::open_io_counts() {
  infos_since_thread_check_ = 0;
  io_ = open_file(std::format("/proc/{0}/task/{0}/io", *reported_pid_));
  if (io_ && has_io_threads(*reported_pid_)) io_ = {};
}

std::optional<pid_t> LocalProcess::pid() const { return stat_ ? reported_pid_ : std::nullopt; }

std::optional<models::MainThread> LocalProcess::read_main_thread() const {
  if (!stat_) return std::nullopt;
  return parse_main_thread(read_file(stat_).value_or(""), read_file(schedstat_).value_or(""),
                           read_file(io_).value_or(""));
}

std::optional<Duration> LocalProcess::read_cpu_clock() const {
  clockid_t clock{};
  timespec time{};
  if (*reported_pid_ <= 0 || clock_getcpuclockid(*reported_pid_, &clock) != 0 ||
      clock_gettime(clock, &time) != 0) {
    return std::nullopt;
  }
  return std::chrono::floor<Duration>(1s * time.tv_sec + 1ns * time.tv_nsec);
}

std::optional<models::MainThread> parse_main_thread(std::string_view stat,
                                                    std::string_view schedstat,
                                                    std::string_view io) {
  const auto state = stat_field(stat, 3);
  const auto flags = parse_number<std::uint64_t>(stat_field(stat, 9));
  const auto cpu_ns = parse_number<std::int64_t>(split_once(schedstat, ' ').first);
  if (!flags) return std::nullopt;

  models::MainThread thread{.state = ThreadState::sleeping};
  if (state == "R") thread.state = ThreadState::runnable;
  if (state == "D") thread.state = ThreadState::disk_wait;
  if (state == "T" || state == "t") thread.state = ThreadState::stopped;
  if ((*flags & exiting_flag) != 0) thread.state = ThreadState::exiting;
  // Without its CPU time, a running thread would pass for a starved one.
  if (!cpu_ns && thread.state == ThreadState::runnable) return std::nullopt;
  thread.cpu_time = std::chrono::floor<Duration>(1ns * cpu_ns.value_or(0));
  // Writes do not count: a SAVE makes many, and serves nobody.
  thread.io_calls = labelled_number(io, "syscr:");
  return thread;
}

}  // namespace precog
