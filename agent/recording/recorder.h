#pragma once

#include <atomic>
#include <optional>

#include "proto/formats/trace.h"

namespace precog::agent {

// Keeps one run's batches in a folder of trace files, within a limit. It blocks on the disk, so it
// is for a thread of its own. Trouble there is logged and costs only a gap in the trace.
class Recorder {
 public:
  // Throws std::runtime_error if the folder cannot be written to.
  Recorder(std::filesystem::path directory, std::uint64_t limit_bytes,
           const formats::TraceHeader& header);

  // Batches are numbered from zero. A number left out is a gap, which ends the file.
  void write(std::uint64_t number, const formats::Batch& batch);
  // Starts a file that goes on from batch `next_number`.
  void open(std::uint64_t next_number, const formats::Batch& opening);
  // Whether open() is due. Any thread may ask.
  bool wants_opening() const { return std::chrono::steady_clock::now() >= open_at_.load(); }

 private:
  void put(const formats::Batch& batch);
  void make_room();
  void stop(const std::exception& error);

  std::filesystem::path directory_;
  std::uint64_t limit_bytes_;
  formats::TraceHeader header_;

  std::filesystem::path path_;
  std::optional<formats::TraceWriter> writer_;
  std::uint64_t next_number_ = 0;
  std::uint64_t room_bytes_ = 0;  // What the other files leave of the limit.
  bool stopped_ = false;
  std::atomic<std::chrono::steady_clock::time_point> open_at_{};
};

}  // namespace precog::agent
