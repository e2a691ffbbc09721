#include "host/host_reader.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <ranges>
#include <utility>

#include "common/text.h"
#include "host/proc_files.h"

namespace precog {
namespace {

using Value = std::optional<std::int64_t>;

std::string text_of(const std::string& path) { return read_file(path).value_or(""); }
Value number_in(const std::string& path) { return parse_count(trimmed(text_of(path))); }

// The file cache counts as free, because the kernel gives it up before it kills.
Value cgroup_memory_free(const std::string& folder) {
  const Value v2_limit = number_in(folder + "/memory.max");
  const Value limit = v2_limit ? v2_limit : number_in(folder + "/memory.limit_in_bytes");
  if (!limit) return std::nullopt;
  const Value used = number_in(folder + (v2_limit ? "/memory.current" : "/memory.usage_in_bytes"));
  const std::string stat = text_of(folder + "/memory.stat");
  if (!used || stat.empty()) return std::nullopt;
  const std::string prefix = v2_limit ? "" : "total_";
  return *limit - *used + labelled_number(stat, prefix + "active_file").value_or(0) +
         labelled_number(stat, prefix + "inactive_file").value_or(0);
}

Value times(Value value, std::int64_t factor) {
  std::int64_t product = 0;
  return !value || __builtin_mul_overflow(*value, factor, &product) ? Value{} : product;
}

Value rate(Value now, Value before, std::int64_t factor, std::int64_t divisor) {
  if (!now || !before || *now < *before || divisor <= 0) return std::nullopt;
  const Value rise = times(*now - *before, factor);
  return rise ? *rise / divisor : rise;
}

}  // namespace

HostReader::HostReader(pid_t pid, const std::string& root)
    : pid_{pid}, root_{root}, process_{std::format("{}/proc/{}", root, pid)} {}

models::HostStats HostReader::read(Instant now) {
  // Seldom, since the kernel sorts all of a cgroup's processes each time that it lists them.
  if (cgroup_trigger_.due(now)) {
    memory_cgroups_ = find_cgroups("memory");
    cpu_cgroups_ = find_cgroups("cpu");
  }
  models::HostStats host{.memory_free = memory_free()};
  read_disk(host);
  const Counters counters = read_counters(now);
  if (const auto last = std::exchange(last_, counters)) {
    const auto elapsed_us = (now - last->at).count();
    host.major_faults_per_second =
        rate(counters.major_faults, last->major_faults, 1'000'000, elapsed_us);
    host.throttled_percent = rate(counters.throttled_us, last->throttled_us, 100, elapsed_us);
    host.steal_percent =
        rate(counters.steal_ticks, last->steal_ticks, 100, counters.all_ticks - last->all_ticks);
  }
  return host;
}

// The process's cgroup and its ancestors. In a container, the hierarchy that is mounted may be the
// agent's own, so a folder counts only if it lists the process.
std::vector<std::string> HostReader::find_cgroups(std::string_view controller) const {
  std::string mount = root_ + "/sys/fs/cgroup";
  std::string path;
  const std::string memberships = text_of(process_ + "/cgroup");
  for (const auto line : split(memberships, '\n')) {
    const auto [controllers, place] = split_once(split_once(line, ':').second, ':');
    const bool is_v1 = std::ranges::contains(split(controllers, ','), controller);
    if (is_v1 || controllers.empty()) path = place;
    if (!is_v1) continue;
    mount += std::format("/{}", controller);
    break;
  }
  const auto lists_process = [&](const std::string& folder) {
    std::ifstream members{folder + "/cgroup.procs"};
    return std::ranges::contains(std::views::istream<pid_t>(members), pid_);
  };
  if (path == "/" || !lists_process(mount + path)) path.clear();
  if (path.empty() && !lists_process(mount)) return {};

  std::vector<std::string> folders{mount + path};
  while (path.contains('/')) {
    path.erase(path.rfind('/'));
    folders.push_back(mount + path);
  }
  return folders;
}

Value HostReader::memory_free() const {
  Value least = times(labelled_number(text_of(root_ + "/proc/meminfo"), "MemAvailable:"), 1024);
  for (const auto& folder : memory_cgroups_) {
    if (const Value free = cgroup_memory_free(folder))
      least = std::min(*free, least.value_or(*free));
  }
  return least;
}

Value HostReader::throttled_us() const {
  Value most;
  for (const auto& folder : cpu_cgroups_) {
    const std::string stat = text_of(folder + "/cpu.stat");
    const Value v1_ns = labelled_number(stat, "throttled_time");
    most = std::max(most, v1_ns ? *v1_ns / 1000 : labelled_number(stat, "throttled_usec"));
  }
  return most;
}

HostReader::Counters HostReader::read_counters(Instant now) const {
  const std::string stat = text_of(std::format("{}/task/{}/stat", process_, pid_));
  Counters counters{
      .at = now, .major_faults = parse_count(stat_field(stat, 12)), .throttled_us = throttled_us()};
  // "cpu user nice system idle iowait irq softirq steal ..."
  constexpr std::size_t steal_column = 8;
  const std::string totals = text_of(root_ + "/proc/stat");
  const auto columns = split(split_once(totals, '\n').first, ' ');
  if (columns.size() <= steal_column) return counters;
  for (std::size_t i = 1; i <= steal_column; ++i) {
    counters.all_ticks += parse_count(columns[i]).value_or(0);
  }
  counters.steal_ticks = parse_count(columns[steal_column]);
  return counters;
}

// Redis keeps its files in its working directory.
void HostReader::read_disk(models::HostStats& host) const {
  struct statvfs disk{};
  if (statvfs((process_ + "/cwd/").c_str(), &disk) != 0) return;
  host.disk_size = disk.f_blocks * disk.f_frsize;
  host.disk_free = disk.f_bavail * disk.f_frsize;
  struct stat dump{};
  if (stat((process_ + "/cwd/dump.rdb").c_str(), &dump) == 0) host.dump_size = dump.st_size;
}

}  // namespace precog
