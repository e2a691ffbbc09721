#pragma once

#include <algorithm>
#include <utility>

#include "models/sample.h"

namespace precog::models {

// The latest of each slow sample of one server process.
struct Readings {
  Info info;
  Settings settings;
  Host host;
  // How large the process could have grown, at the time of `host`.
  std::optional<double> memory_ceiling;
  double highest_ceiling = 0;
  // The longest that a call has lately had to wait, as a share of the deadline.
  double wait_share = 0;
  Duration deadline{};

  void update(const Host& latest) {
    const auto disk_free = std::exchange(host, latest).disk_free;
    // A dump that is being written has been allowed for already, and is no climb.
    if (forked() && disk_free) host.disk_free = disk_free;
    memory_ceiling.reset();
    if (!host.memory_free || !info[Field::rss]) return;
    memory_ceiling = info.or_zero(Field::rss) + info.or_zero(Field::copy_on_write) +
                     static_cast<double>(*host.memory_free);
    highest_ceiling = std::max(highest_ceiling, *memory_ceiling);
  }

  bool forked() const {
    return info.is(Field::save_running) || info.is(Field::aof_rewrite_running);
  }
  bool persists() const { return !settings.save_rules.empty() || info.is(Field::aof_enabled); }
};

}  // namespace precog::models
