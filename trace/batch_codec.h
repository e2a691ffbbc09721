#pragma once

#include <unordered_map>

#include "trace/stored_enums.h"
#include "trace/trace.h"

namespace precog::trace {

// The previous values in a file, from which times, INFO fields and offsets are delta-encoded.
struct DeltaBase {
  struct Shard {
    models::Info info;
    std::int64_t primary_offset = 0;
  };
  Instant at;
  std::unordered_map<std::uint32_t, Shard> shards;
};

class BatchEncoder {
 public:
  static void add_field_names(stored::TraceHeader& header);
  stored::Batch encode(const TraceBatch& batch);

 private:
  DeltaBase baseline_;
};

class BatchDecoder {
 public:
  explicit BatchDecoder(const stored::TraceHeader& header);
  void decode(const stored::Batch& wire, TraceBatch& batch);

 private:
  // Unset for fields added by a later release.
  std::vector<std::optional<models::InfoField>> fields_;
  DeltaBase baseline_;
};

}  // namespace precog::trace
