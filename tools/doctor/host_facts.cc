#include <algorithm>
#include <filesystem>
#include <format>

#include "common/text.h"
#include "host/host_reader.h"
#include "host/proc_files.h"
#include "tools/doctor/gather.h"

namespace precog::doctor {
namespace {

namespace fs = std::filesystem;

constexpr int most_cpus = 8192;

// Reads /proc and /sys. Each member throws MissingFact for a file that it cannot read.
class HostFiles {
 public:
  HostFiles(pid_t pid, std::string root)
      : root_{std::move(root)}, process_{std::format("/proc/{}", pid)} {}

  double kilobytes(const std::string& path, std::string_view label) const {
    std::string lines = text(path);
    std::ranges::replace(lines, '\t', ' ');
    const auto count = labelled_number(lines, label);
    if (!count) throw MissingFact{std::format("{} has no {}", path, label)};
    return 1024 * static_cast<double>(*count);
  }

  double swapped() const { return kilobytes(process_ + "/status", "VmSwap:"); }
  int overcommit() const { return number<int>("/proc/sys/vm/overcommit_memory"); }

  double file_limit() const {
    const std::string limits = rest_of_line(process_ + "/limits", "Max open files");
    return parse_number<double>(split_once(limits, ' ').first).value_or(0x1p31);  // "unlimited"
  }

  // Since 6.2, Redis opts out for itself unless it is told not to.
  bool huge_pages() const {
    return text("/sys/kernel/mm/transparent_hugepage/enabled").contains("[always]") &&
           !text(process_ + "/status").contains("THP_enabled:\t0");
  }

  // Finds servers by the name in /proc/PID/stat, since reading cmdline would block behind a fork. A
  // server's own children do not count.
  void count_servers(HostFacts& host) const {
    std::map<std::string, std::pair<std::string, double>> servers;  // PID to parent and pages.
    for (const std::string& pid : numbers_in("/proc")) {
      const std::string stat = read_file(root_ + "/proc/" + pid + "/stat").value_or("");
      const auto name = split_once(stat, '(').second;
      if (name.starts_with("redis-server)") || name.starts_with("valkey-server)") ||
          name.starts_with("keydb-server)") || process_ == "/proc/" + pid) {
        servers[pid] = {std::string{stat_field(stat, 4)},
                        parse_number<double>(stat_field(stat, 24)).value_or(0)};
      }
    }
    for (const auto& [pid, server] : servers) {
      if (servers.contains(server.first)) continue;
      ++host.servers;
      host.servers_rss += server.second * static_cast<double>(sysconf(_SC_PAGESIZE));
    }
  }

  // Each interrupt's mean rate since boot, charged to the CPUs that now take it, so that moving it
  // shows at once.
  HostFacts::Cpus cpus() const {
    HostFacts::Cpus cpus{.allowed =
                             cpu_list(rest_of_line(process_ + "/status", "Cpus_allowed_list:"))};
    cpus.last_used = parse_number<int>(stat_field(text(process_ + "/stat"), 39)).value_or(0);
    for (const int cpu : cpu_list(text("/sys/devices/system/cpu/online"))) {
      cpus.network_interrupts[cpu] = 0;
    }
    const double uptime = std::max(number<double>("/proc/uptime"), 1.0);
    for (const std::string& irq : network_irqs()) {
      const auto counts = read_file(root_ + "/sys/kernel/irq/" + irq + "/per_cpu_count");
      const auto handlers = affinity(irq);
      if (!counts) continue;
      double total = 0;
      for (const auto count : split(trimmed(*counts), ',')) {
        total += parse_number<double>(count).value_or(0);
      }
      for (const int cpu : handlers) {
        const auto rate = cpus.network_interrupts.find(cpu);
        if (rate == cpus.network_interrupts.end()) continue;
        rate->second += total / uptime / static_cast<double>(handlers.size());
      }
    }
    return cpus;
  }

 private:
  std::string text(const std::string& path) const {
    auto content = read_file(root_ + path);
    if (!content) throw MissingFact{"cannot read " + path};
    return *std::move(content);
  }

  template <typename Number>
  Number number(const std::string& path) const {
    const auto value = parse_number<Number>(split_once(trimmed(text(path)), ' ').first);
    if (!value) throw MissingFact{path + " holds no number"};
    return *value;
  }

  // The rest of the line that begins with `label`.
  std::string rest_of_line(const std::string& path, std::string_view label) const {
    const std::string content = text(path);
    for (const auto line : split(content, '\n')) {
      if (line.starts_with(label)) return std::string{trimmed(line.substr(label.size()))};
    }
    throw MissingFact{std::format("{} has no {}", path, label)};
  }

  std::vector<std::string> entries_of(const std::string& folder) const {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry{root_ + folder, error}; entry != fs::directory_iterator{};
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    return names;
  }

  std::vector<std::string> numbers_in(const std::string& folder) const {
    auto names = entries_of(folder);
    std::erase_if(names, [](const std::string& name) { return !parse_number<int>(name); });
    return names;
  }

  // A virtio card's interrupts belong to the PCI device above it.
  std::set<std::string> network_irqs() const {
    std::set<std::string> irqs;
    for (const std::string& card : entries_of("/sys/class/net")) {
      const std::string device = "/sys/class/net/" + card + "/device";
      auto own = numbers_in(device + "/msi_irqs");
      if (own.empty()) own = numbers_in(device + "/../msi_irqs");
      irqs.insert(own.begin(), own.end());
    }
    if (irqs.empty()) throw MissingFact{"no network card shows its interrupts in /sys/class/net"};
    return irqs;
  }

  std::set<int> affinity(const std::string& irq) const {
    const std::string folder = root_ + "/proc/irq/" + irq;
    const auto effective = read_file(folder + "/effective_affinity_list");
    return cpu_list(effective ? *effective : read_file(folder + "/smp_affinity_list").value_or(""));
  }

  // "0-3,8"
  static std::set<int> cpu_list(std::string_view list) {
    std::set<int> cpus;
    for (const auto range : split(trimmed(list), ',')) {
      const auto [from, to] = split_once(range, '-');
      const int first = parse_number<int>(from).value_or(most_cpus);
      const int last = std::min(parse_number<int>(to).value_or(first), most_cpus - 1);
      for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpu);
    }
    return cpus;
  }

  std::string root_;
  std::string process_;
};

}  // namespace

HostFacts read_host(pid_t pid, const std::string& root) {
  const HostFiles files{pid, root};
  const auto memory = [&](const char* label) { return files.kilobytes("/proc/meminfo", label); };
  HostFacts host{
      .room = HostReader{pid, root}.read({}),
      .available = try_read([&] { return memory("MemAvailable:"); }),
      .swapped = try_read([&] { return files.swapped(); }),
      .file_limit = try_read([&] { return files.file_limit(); }),
      .huge_pages = try_read([&] { return files.huge_pages(); }),
      .overcommit = try_read([&] { return files.overcommit(); }),
      .commit_room = try_read([&] { return memory("CommitLimit:") - memory("Committed_AS:"); }),
      .cpus = try_read([&] { return files.cpus(); }),
  };
  files.count_servers(host);
  return host;
}

}  // namespace precog::doctor
