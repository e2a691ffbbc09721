#include "routing/replication_info.h"

#include "common/text.h"
#include "proto/replica_fitness.h"
#include "redis/info.h"

namespace precog::routing {

bool is_fit_by_info(std::string_view info) {
  // A replica that was promoted holds the newest data there is.
  if (info_field(info, "role") == "master") return true;
  const bool link_up = info_field(info, "master_link_status") == "up";
  const auto silence = parse_number<int>(
      info_field(info, link_up ? "master_last_io_seconds_ago" : "master_link_down_since_seconds"));
  // A replica that has never synced says -1.
  return silence >= 0 && is_fit_replica(*silence * 1s);
}

bool was_promoted(std::string_view info) {
  // The second replication id is that of the former primary. After a plain start it is all zeros.
  // From Redis 7, a server that loads a dump has one too, but has received no bytes as a replica.
  return info_field(info, "role") == "master" &&
         info_field(info, "total_net_repl_input_bytes") != "0" &&
         info_field(info, "master_replid2").find_first_not_of('0') != std::string_view::npos;
}

}  // namespace precog::routing
