#pragma once

#include <precog/reply.h>

#include <map>
#include <vector>

#include "models/sample.h"

namespace precog {

// Picks the new entries out of one server process's slow log and latency reports, oldest first.
// Those in the first reply of each are dated against `server_seconds`, or dropped without it.
class LatencyReports {
 public:
  using Seconds = std::optional<std::int64_t>;

  bool has_read_slow_log() const { return last_id_.has_value(); }
  std::vector<models::LatencyReport> from_slow_log(const Reply& reply, Seconds server_seconds);
  std::vector<models::LatencyReport> from_latency(const Reply& reply, Seconds server_seconds);

 private:
  std::optional<std::int64_t> last_id_;
  // The time and length of each event's latest spike.
  std::optional<std::map<std::string, std::pair<std::int64_t, std::int64_t>>> events_;
};

// Applies one reply of CONFIG GET.
void apply_config(const Reply& reply, models::ServerConfig& settings);

inline constexpr std::array<std::string_view, 7> config_names{"save",
                                                              "auto-aof-rewrite-percentage",
                                                              "auto-aof-rewrite-min-size",
                                                              "min-replicas-to-write",
                                                              "client-output-buffer-limit",
                                                              "dir",
                                                              "dbfilename"};

}  // namespace precog
