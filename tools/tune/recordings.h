#pragma once

#include <functional>

#include "models/sample.h"
#include "trace/trace.h"

namespace precog::tune {

using models::Parameters;
using models::Sample;

// Takes one line for the user.
using Notify = std::function<void(const std::string&)>;
inline void ignore(const std::string& /*line*/) {}

// The files of one agent process, in order.
struct Recording {
  trace::TraceHeader header;  // Of the first.
  std::vector<std::filesystem::path> files;
};

// Looks through files and folders, and names the files that it skips. Oldest first. Throws
// std::runtime_error if a path does not exist or none holds a trace.
std::vector<Recording> find_recordings(const std::vector<std::string>& paths, const Notify& notify);

// Where a shard's samples begin, or begin again after a gap.
struct Stretch {
  trace::TraceHeader header;  // With the shard's own deadline.
  trace::ShardStart start;
  std::vector<Sample> standing;  // From before the start, and still in force.
};

// Follows one shard through one stretch.
class Follower {
 public:
  virtual ~Follower() = default;
  virtual void observe(Instant now, const Sample& sample) = 0;
  virtual void end() {}
};
using Follow = std::function<std::unique_ptr<Follower>(const Stretch&)>;

// Streams all that can be read of the recording, and says what cannot.
void play(const Recording& recording, const Follow& follow, const Notify& notify = ignore);

}  // namespace precog::tune
