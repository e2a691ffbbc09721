#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "models/learned_state.h"
#include "models/sample.h"

// Trace files, as precog/v1/stored.proto describes them. Errors are std::runtime_error, with the
// cause and without the file's name.
namespace precog::trace {

inline constexpr std::string_view trace_magic = "precog trace\n";
inline constexpr std::string_view trace_extension = ".trace";

struct TraceHeader {
  std::uint64_t run = 0;
  std::uint64_t batches_before = 0;
  Duration wall_offset{};
  Duration deadline{};
  bool shadow = false;
  models::Parameters parameters;
};

struct ShardStart {
  std::uint32_t shard = 0;
  std::string name;
  Instant at;
  models::LearnedState learned_state;
  Duration deadline{};  // Zero means the deadline in the TraceHeader.
};

struct Event {
  std::uint32_t shard = 0;
  Instant at;  // Never before that of an earlier event.
  models::Sample sample;
  bool operator==(const Event&) const = default;
};

struct TraceBatch {
  std::vector<ShardStart> starts;
  std::vector<Event> events;
};

class TraceWriter {
 public:
  // Creates a new file. The first batch written must be the file's opening batch.
  TraceWriter(const std::filesystem::path& path, const TraceHeader& header);
  ~TraceWriter();

  // On return the kernel has the batch, so it stays readable even if this process is killed.
  void write(const TraceBatch& batch);
  std::uint64_t bytes_written() const;

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

class TraceReader {
 public:
  explicit TraceReader(const std::filesystem::path& path);
  ~TraceReader();

  const TraceHeader& header() const;
  // Replaces `batch` with the next complete batch. Returns false if there is none.
  bool read(TraceBatch& batch);
  // Once read() has returned false: whether the writer closed the file properly.
  bool finished() const;

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace precog::trace
