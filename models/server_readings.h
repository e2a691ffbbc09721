#pragma once

#include <algorithm>
#include <utility>

#include "models/sample.h"

namespace precog::models {

// The latest INFO, configuration and host figures of one server process.
struct ServerReadings {
  Info info;
  ServerConfig settings;
  HostStats host;
  // How large the process could grow before memory ran out, when `host` was read.
  std::optional<double> memory_ceiling;
  double highest_ceiling = 0;
  // The longest recent wait of a call, as a share of the deadline.
  double wait_share = 0;
  Duration deadline{};

  void update(const HostStats& latest) {
    const auto disk_free = std::exchange(host, latest).disk_free;
    // Ignore the space taken by a dump in progress, which the disk forecast already allows for.
    if (forked() && disk_free) host.disk_free = disk_free;
    memory_ceiling.reset();
    if (!host.memory_free || !info[InfoField::rss]) return;
    memory_ceiling = info.or_zero(InfoField::rss) + info.or_zero(InfoField::copy_on_write) +
                     static_cast<double>(*host.memory_free);
    highest_ceiling = std::max(highest_ceiling, *memory_ceiling);
  }

  bool forked() const {
    return info.is(InfoField::save_running) || info.is(InfoField::aof_rewrite_running);
  }
  bool persists() const { return !settings.save_rules.empty() || info.is(InfoField::aof_enabled); }
};

}  // namespace precog::models
