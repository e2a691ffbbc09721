#pragma once

#include <precog/v1/stored.pb.h>

#include <unordered_map>

#include "trace/trace.h"

namespace precog::trace {

// What the differences in one file are taken from.
struct Baseline {
  struct Shard {
    models::Info info;
    std::int64_t primary_offset = 0;
  };
  Instant at;
  std::unordered_map<std::uint32_t, Shard> shards;
};

class BatchEncoder {
 public:
  static void name_fields(v1::stored::TraceHeader& header);
  v1::stored::Batch encode(const Batch& batch);

 private:
  Baseline baseline_;
};

class BatchDecoder {
 public:
  explicit BatchDecoder(const v1::stored::TraceHeader& header);
  void decode(const v1::stored::Batch& wire, Batch& batch);

 private:
  std::vector<std::optional<models::Field>> fields_;  // Unset for those of a later release.
  Baseline baseline_;
};

}  // namespace precog::trace
