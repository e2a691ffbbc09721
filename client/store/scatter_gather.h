#pragma once

#include "client/store/batch_runner.h"

namespace precog::client {

// Runs batches for several shards. This thread sends to each shard and then reads from each. A
// batch that must wait, connect or go elsewhere finishes on a thread of its own, so that one slow
// shard cannot use up the time of the others.
void scatter_gather(std::vector<Batch> batches);

}  // namespace precog::client
