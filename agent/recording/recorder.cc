#include "agent/recording/recorder.h"

#include <algorithm>
#include <format>
#include <utility>

#include "agent/log.h"
#include "agent/recording/directory.h"
#include "common/clock.h"

namespace precog::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "precog-";
// Files are deleted whole, so a full folder uses all but two sixteenths of its limit.
constexpr std::uint64_t files_in_limit = 16;
constexpr auto retry_after = 1min;

// "precog-20270102T061757Z-123456-0000000000.trace": the run, and the place in it.
std::string file_name(const trace::TraceHeader& header) {
  const std::chrono::sys_seconds started{std::chrono::seconds{header.run / 1'000'000}};
  return std::format("{}{:%Y%m%dT%H%M%SZ}-{:06}-{:010}{}", prefix, started, header.run % 1'000'000,
                     header.batches_before, trace::trace_extension);
}

// A file that was renamed, or that somebody else put there, is never deleted.
bool is_recorded(const std::string& name) {
  return name.starts_with(prefix) && name.ends_with(trace::trace_extension) &&
         name.size() == file_name({}).size();
}

}  // namespace

Recorder::Recorder(fs::path directory, std::uint64_t limit_bytes, const trace::TraceHeader& header)
    : directory_{std::move(directory)}, limit_bytes_{limit_bytes}, header_{header} {
  prepare_directory("--record", directory_);
}

void Recorder::write(std::uint64_t number, const trace::TraceBatch& batch) {
  if (!writer_) return;
  if (number != next_number_++) {
    log::warn(std::format("the trace has a gap, because {} is too slow", directory_.string()));
    writer_.reset();
    open_at_ = clock_now();
    return;
  }
  try {
    put(batch);
    if (writer_->bytes_written() >= limit_bytes_ / files_in_limit) open_at_ = clock_now();
  } catch (const std::exception& error) {
    stop(error);
  }
}

void Recorder::open(std::uint64_t next_number, const trace::TraceBatch& opening) {
  // Several calls may have been queued while one new file was due.
  if (!wants_opening()) return;
  open_at_ = Instant::max();
  header_.batches_before = next_number_ = next_number;
  header_.wall_offset = wall_offset();
  path_ = directory_ / file_name(header_);
  writer_.reset();
  try {
    fs::create_directories(directory_);
    make_room();
    writer_.emplace(path_, header_);
    put(opening);
    if (std::exchange(stopped_, false)) log::info("recording again");
  } catch (const std::exception& error) {
    stop(error);
    std::error_code ignored;
    fs::remove(path_, ignored);
  }
}

void Recorder::put(const trace::TraceBatch& batch) {
  writer_->write(batch);
  if (writer_->bytes_written() > room_bytes_) make_room();
}

// Deletes the oldest files, of any run, until the open one can grow to twice its share.
void Recorder::make_room() {
  std::vector<std::tuple<fs::file_time_type, fs::path, std::uint64_t>> files;
  std::uint64_t used = 0;
  for (const auto& entry : fs::directory_iterator{directory_}) {
    if (entry.path() == path_ || !is_recorded(entry.path().filename())) continue;
    std::error_code vanished;
    const std::uint64_t size = entry.file_size(vanished);
    if (vanished) continue;
    files.emplace_back(entry.last_write_time(vanished), entry.path(), size);
    used += size;
  }
  std::ranges::sort(files);
  const std::uint64_t wanted =
      (writer_ ? writer_->bytes_written() : 0) + 2 * limit_bytes_ / files_in_limit;
  for (const auto& [time, path, size] : files) {
    if (used + wanted <= limit_bytes_) break;
    fs::remove(path);
    used -= size;
  }
  room_bytes_ = limit_bytes_ - used;
}

void Recorder::stop(const std::exception& error) {
  writer_.reset();
  open_at_ = clock_now() + retry_after;
  if (std::exchange(stopped_, true)) return;
  log::warn(std::format("recording to {} has stopped, and will be tried again each minute: {}",
                        directory_.string(), error.what()));
}

}  // namespace precog::agent
