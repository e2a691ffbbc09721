#pragma once

#include <atomic>
#include <optional>

#include "common/clock.h"
#include "trace/trace.h"

namespace precog::agent {

// Writes one run's batches to a folder of trace files, within a limit on their size. It blocks on
// the disk, so call it from a thread of its own. A disk error is logged, and only leaves a gap in
// the trace.
class Recorder {
 public:
  // Throws std::runtime_error if the folder cannot be written to.
  Recorder(std::filesystem::path directory, std::uint64_t limit_bytes,
           const trace::TraceHeader& header);

  // Batches are numbered from zero. A number left out is a gap, which ends the file.
  void write(std::uint64_t number, const trace::TraceBatch& batch);
  // Starts a file that goes on from batch `next_number`.
  void open(std::uint64_t next_number, const trace::TraceBatch& opening);
  // Whether open() is due. Any thread may ask.
  bool wants_opening() const { return clock_now() >= open_at_.load(); }

 private:
  void put(const trace::TraceBatch& batch);
  void make_room();
  void stop(const std::exception& error);

  std::filesystem::path directory_;
  std::uint64_t limit_bytes_;
  trace::TraceHeader header_;

  std::filesystem::path path_;
  std::optional<trace::TraceWriter> writer_;
  std::uint64_t next_number_ = 0;
  std::uint64_t room_bytes_ = 0;  // What the other files leave of the limit.
  bool stopped_ = false;
  std::atomic<Instant> open_at_{};
};

}  // namespace precog::agent
