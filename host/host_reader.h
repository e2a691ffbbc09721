#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/periodic_trigger.h"
#include "common/time.h"
#include "host/cgroups.h"
#include "host/data_directory.h"
#include "models/sample.h"

namespace precog {

// Reads the memory, CPU and disk that the host and the cgroups (v1 or v2) leave to one process. It
// needs no privilege. It may wait on a disk, so it does not run on the event loop.
class HostReader {
 public:
  // `root` holds proc/ and sys/.
  explicit HostReader(pid_t pid, const std::string& root = "");

  pid_t pid() const { return pid_; }
  // Rates are since the last call.
  models::HostStats read(Instant now, const models::ServerConfig& settings = {});
  // What the last read could not see, as sentences for the operator.
  const std::vector<std::string_view>& gaps() const { return gaps_; }

 private:
  struct Counters {
    Instant at;
    std::optional<std::int64_t> major_faults;
    std::optional<std::int64_t> throttled_us;
    std::optional<std::int64_t> steal_ticks;
    std::int64_t all_ticks = 0;
  };

  void find_folders(Instant now, const std::string& directory);
  std::optional<std::int64_t> memory_free() const;
  std::optional<std::int64_t> throttled_us() const;
  Counters read_counters(Instant now) const;
  void read_disk(const models::ServerConfig& settings, models::HostStats& host);

  pid_t pid_;
  std::string root_;
  std::string process_;
  std::optional<Counters> last_;
  std::vector<std::string_view> gaps_;

  // The folders to read, and the process's cgroup file and `dir` when they were found.
  PeriodicTrigger search_trigger_{1min};
  std::pair<std::string, std::string> searched_for_;
  std::optional<CgroupFolders> memory_cgroups_;
  CgroupFolders cpu_cgroups_;
  DataDirectory data_;
};

}  // namespace precog
