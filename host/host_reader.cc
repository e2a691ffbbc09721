#include "host/host_reader.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <utility>

#include "common/text.h"
#include "host/proc_files.h"

namespace precog {
namespace {

using Value = std::optional<std::int64_t>;

std::string text_of(const std::string& path) { return read_file(path).value_or(""); }
Value number_in(const std::string& path) { return parse_count(trimmed(text_of(path))); }

Value lesser(Value a, Value b) { return a && b ? std::min(a, b) : std::max(a, b); }

// The file cache counts as free, because the kernel gives it up before it kills. memory.high is a
// limit too: past it, the kernel puts the process to sleep whenever it allocates.
Value cgroup_memory_free(const std::string& folder) {
  const std::string stat = text_of(folder + "/memory.stat");
  const Value v2_used = number_in(folder + "/memory.current");
  const Value used = v2_used ? v2_used : number_in(folder + "/memory.usage_in_bytes");
  const Value limit =
      v2_used ? lesser(number_in(folder + "/memory.max"), number_in(folder + "/memory.high"))
              : lesser(number_in(folder + "/memory.limit_in_bytes"),
                       labelled_number(stat, "hierarchical_memory_limit"));
  if (!limit || !used || stat.empty()) return std::nullopt;
  const std::string prefix = v2_used ? "" : "total_";
  const std::int64_t cache = labelled_number(stat, prefix + "active_file").value_or(0) +
                             labelled_number(stat, prefix + "inactive_file").value_or(0);
  return std::max<std::int64_t>(*limit - *used + cache, 0);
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

models::HostStats HostReader::read(Instant now, const models::ServerConfig& settings) {
  find_folders(now, settings.directory);
  gaps_.clear();
  if (!memory_cgroups_) {
    gaps_.emplace_back(
        "its cgroup is out of sight, so an OOM kill is not forecast; in a container, mount the "
        "host's /sys/fs/cgroup read-only, at any path");
  }
  models::HostStats host{.memory_free = memory_free()};
  read_disk(settings, host);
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

// Seldom, since the kernel sorts all of a cgroup's processes each time that it lists them.
void HostReader::find_folders(Instant now, const std::string& directory) {
  std::pair wanted{text_of(process_ + "/cgroup"), directory};
  if (!search_trigger_.due(now) && wanted == searched_for_) return;
  // Another cgroup's counter cannot be subtracted from this one's.
  if (last_ && wanted.first != searched_for_.first) last_->throttled_us.reset();
  searched_for_ = std::move(wanted);
  memory_cgroups_ = find_cgroup(pid_, "memory", root_);
  cpu_cgroups_ = find_cgroup(pid_, "cpu", root_).value_or(CgroupFolders{});
  data_ = find_data_directory(process_, directory, root_);
}

// Unknown while the cgroup is out of sight, since its limit may be far below what the host has.
Value HostReader::memory_free() const {
  if (!memory_cgroups_) return std::nullopt;
  Value least = times(labelled_number(text_of(root_ + "/proc/meminfo"), "MemAvailable:"), 1024);
  for (const auto& folder : *memory_cgroups_) least = lesser(least, cgroup_memory_free(folder));
  return least;
}

Value HostReader::throttled_us() const {
  Value most;
  for (const auto& folder : cpu_cgroups_) {
    const std::string stat = text_of(folder / "cpu.stat");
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

void HostReader::read_disk(const models::ServerConfig& settings, models::HostStats& host) {
  struct statvfs disk{};
  const auto measure = [&](const std::optional<std::string>& path) {
    return path && statvfs(path->c_str(), &disk) == 0;
  };
  // The folder comes first, since it may have a quota of its own.
  if (!measure(data_.folder) && !measure(data_.mount_point)) {
    gaps_.emplace_back(
        "the disk that it saves to is out of sight, so a full disk is not forecast; allow CONFIG "
        "GET and, in a container, mount any folder of that disk");
    return;
  }
  host.disk_size = disk.f_blocks * disk.f_frsize;
  host.disk_free = disk.f_bavail * disk.f_frsize;

  // The name is the server's word. It must not lead out of the folder, even by a symbolic link.
  const std::string name = settings.dump_file.empty() ? "dump.rdb" : settings.dump_file;
  if (name.contains('/') || name.contains('\0')) return;
  struct stat dump{};
  if (data_.folder && lstat((*data_.folder + "/" + name).c_str(), &dump) == 0) {
    if (S_ISREG(dump.st_mode)) host.dump_size = dump.st_size;
  } else if ((!data_.folder || errno == EACCES) && !settings.save_rules.empty()) {
    gaps_.emplace_back("its dump is out of sight, so its size is estimated from the memory in use");
  }
}

}  // namespace precog
