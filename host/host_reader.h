#pragma once

#include <sys/types.h>

#include <string>

#include "common/periodic_trigger.h"
#include "common/time.h"
#include "models/sample.h"

namespace precog {

// Reads the memory, CPU and disk that the host and the cgroups (v1 or v2) leave to one process. It
// may wait on a disk, so it does not run on the event loop.
class HostReader {
 public:
  // `root` holds proc/ and sys/.
  explicit HostReader(pid_t pid, const std::string& root = "");

  pid_t pid() const { return pid_; }
  // Rates are since the last call.
  models::HostStats read(Instant now);

 private:
  struct Counters {
    Instant at;
    std::optional<std::int64_t> major_faults;
    std::optional<std::int64_t> throttled_us;
    std::optional<std::int64_t> steal_ticks;
    std::int64_t all_ticks = 0;
  };

  std::vector<std::string> find_cgroups(std::string_view controller) const;
  std::optional<std::int64_t> memory_free() const;
  std::optional<std::int64_t> throttled_us() const;
  Counters read_counters(Instant now) const;
  void read_disk(models::HostStats& host) const;

  pid_t pid_;
  std::string root_;
  std::string process_;
  std::optional<Counters> last_;
  PeriodicTrigger cgroup_trigger_{1min};
  std::vector<std::string> memory_cgroups_;
  std::vector<std::string> cpu_cgroups_;
};

}  // namespace precog
