#pragma once

#include <functional>

#include "models/sample.h"
#include "trace/trace.h"

namespace precog::tune {

using models::Parameters;
using models::Sample;

// Receives one line of progress or warning for the user.
using Notify = std::function<void(const std::string&)>;
inline void ignore(const std::string& /*line*/) {}

// The trace files of one agent process, in order.
struct Recording {
  trace::TraceHeader header;  // The header of the first file.
  std::vector<std::filesystem::path> files;
};

// Finds the recordings in these files and folders, oldest first, and reports each file that it
// skips. Throws std::runtime_error if a path does not exist or no trace is found.
std::vector<Recording> find_recordings(const std::vector<std::string>& paths, const Notify& notify);

// The start of an unbroken run of one shard's samples. A new segment begins after each gap.
struct Segment {
  trace::TraceHeader header;  // With the shard's own deadline.
  trace::ShardStart start;
  std::vector<Sample> initial_samples;  // Samples from before the start that are still in force.
};

// Receives the samples of one segment.
class SegmentConsumer {
 public:
  virtual ~SegmentConsumer() = default;
  virtual void observe(Instant now, const Sample& sample) = 0;
  virtual void end() {}
};
using ConsumerFactory = std::function<std::unique_ptr<SegmentConsumer>(const Segment&)>;

// Passes every readable sample to the consumer made for its segment, and reports what is
// unreadable.
void read_recording(const Recording& recording, const ConsumerFactory& make_consumer,
                    const Notify& notify = ignore);

}  // namespace precog::tune
