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
  models::LearnedState memory;
  Duration deadline{};  // Zero means the header's.
};

struct Event {
  std::uint32_t shard = 0;
  Instant at;  // Never before that of an earlier event.
  models::Sample sample;
  bool operator==(const Event&) const = default;
};

struct Batch {
  std::vector<ShardStart> starts;
  std::vector<Event> events;
};

class TraceWriter {
 public:
  // Makes a new file. Its first batch is to be its opening.
  TraceWriter(const std::filesystem::path& path, const TraceHeader& header);
  ~TraceWriter();

  // On return the batch is with the kernel, and readable whatever becomes of this process.
  void write(const Batch& batch);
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
  // Replaces `batch` with the next whole one, if there is any.
  bool read(Batch& batch);
  // At the end: whether the writer closed the file, and was not killed or cut off.
  bool finished() const;

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace precog::trace
