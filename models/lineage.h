#pragma once

#include <precog/verdict.h>

#include "models/info.h"

namespace precog::models {

// What INFO shows of where a server's data came from. Nothing if it gives no replication id.
// The other arguments are of the same process's previous INFO.
inline std::optional<Lineage> lineage_of(const Info& info,
                                         const std::optional<Lineage>& before = {},
                                         bool was_replica_before = false) {
  const auto count = [&](InfoField field) {
    return static_cast<std::uint64_t>(info[field].value_or(0));
  };
  if (count(InfoField::replication_id) == 0) return std::nullopt;
  Lineage lineage{.id = count(InfoField::replication_id),
                  .former_id = count(InfoField::former_replication_id),
                  .replicas = count(InfoField::replicas)};
  // From Redis 7 a primary that loads a dump has a former id too, so the bytes that it has received
  // as a replica tell the two apart. Older servers do not count those.
  const bool was_replica = info[InfoField::replicated_bytes] ? info.is(InfoField::replicated_bytes)
                                                             : lineage.former_id != 0;
  // CONFIG RESETSTAT zeroes that count, so what has been seen is remembered.
  const bool was_seen = was_replica_before || (before && before->promoted);
  lineage.promoted = (was_replica || was_seen) && !info.is(InfoField::is_replica);
  return lineage;
}

}  // namespace precog::models
