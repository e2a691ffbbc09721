#include "tools/tune/recordings.h"

#include <algorithm>
#include <format>
#include <map>

namespace precog::tune {
namespace {

namespace fs = std::filesystem;

// How many skipped files to name, since a wrong folder may hold thousands.
constexpr std::size_t most_named = 20;

std::vector<fs::path> files_under(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw std::runtime_error{path + ": no such file or folder"};
    if (!fs::is_directory(path)) {
      files.emplace_back(path);
      continue;
    }
    const auto options = fs::directory_options::skip_permission_denied;
    for (const auto& entry : fs::recursive_directory_iterator{path, options}) {
      // State files are often kept beside the traces.
      if (!entry.is_directory() && entry.path().extension() != ".state") files.push_back(entry);
    }
  }
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
}

class RecordingReader {
 public:
  RecordingReader(const ConsumerFactory& make_consumer, const Notify& notify)
      : make_consumer_{make_consumer}, notify_{notify} {}

  void read_file(const fs::path& path) {
    bool began = false;
    try {
      trace::TraceReader reader{path};
      const trace::TraceHeader& header = reader.header();
      if (!reader.read(batch_)) throw std::runtime_error{"it holds no samples"};
      if (header.batches_before < next_batch_) {
        throw std::runtime_error{"another file holds the same samples"};
      }
      if (header.batches_before > next_batch_) resume(path, header);
      began = true;
      for (; reader.read(batch_); ++next_batch_) deliver(header);
      if (!reader.finished()) {
        notify_(path.string() + " is still open or was cut short, and is read as far as it goes");
      }
    } catch (const std::runtime_error& error) {
      notify_(std::format("skipped {}{}: {}", began ? "the rest of " : "", path.string(),
                          error.what()));
    }
  }

  void end() {
    for (const auto& [shard, consumer] : consumers_) consumer->end();
    consumers_.clear();
  }

 private:
  // Restarts every shard after a gap, from the opening batch that was just read.
  void resume(const fs::path& path, const trace::TraceHeader& header) {
    notify_(
        std::format("the samples before {} are missing, so its first verdicts may not be those "
                    "given live",
                    path.string()));
    end();
    next_batch_ = header.batches_before;
    for (const auto& start : batch_.starts) begin(header, start);
  }

  // Samples with the same time as the start are those that were in force before it.
  void begin(const trace::TraceHeader& header, const trace::ShardStart& start) {
    Segment segment{header, start};
    if (start.deadline > 0s) segment.header.deadline = start.deadline;
    for (const auto& event :
         std::ranges::equal_range(batch_.events, start.at, {}, &trace::Event::at)) {
      if (event.shard == start.shard) segment.initial_samples.push_back(event.sample);
    }
    consumers_[start.shard] = make_consumer_(segment);
  }

  void deliver(const trace::TraceHeader& header) {
    auto start = batch_.starts.begin();
    for (const auto& [shard, at, sample] : batch_.events) {
      for (; start != batch_.starts.end() && start->at < at; ++start) begin(header, *start);
      const auto consumer = consumers_.find(shard);
      if (consumer != consumers_.end()) consumer->second->observe(at, sample);
    }
    for (; start != batch_.starts.end(); ++start) begin(header, *start);
  }

  const ConsumerFactory& make_consumer_;
  const Notify& notify_;
  std::map<std::uint32_t, std::unique_ptr<SegmentConsumer>> consumers_;
  trace::TraceBatch batch_;
  std::uint64_t next_batch_ = 0;
};

}  // namespace

std::vector<Recording> find_recordings(const std::vector<std::string>& paths,
                                       const Notify& notify) {
  std::vector<std::pair<trace::TraceHeader, fs::path>> found;
  std::size_t skipped = 0;
  for (const fs::path& path : files_under(paths)) {
    try {
      // Each file is opened more than once, which would not work for a pipe.
      if (!fs::is_regular_file(path)) throw std::runtime_error{"it is not a regular file"};
      found.emplace_back(trace::TraceReader{path}.header(), path);
    } catch (const std::runtime_error& error) {
      if (++skipped <= most_named) {
        notify(std::format("skipped {}: {}", path.string(), error.what()));
      }
    }
  }
  if (skipped > most_named) notify(std::format("skipped {} more files", skipped - most_named));
  if (found.empty()) throw std::runtime_error{"found no trace; the agent's --record makes them"};
  std::ranges::sort(found, {}, [](const auto& file) {
    return std::tie(file.first.run, file.first.batches_before, file.second);
  });

  std::vector<Recording> recordings;
  for (const auto& [header, path] : found) {
    if (recordings.empty() || recordings.back().header.run != header.run) {
      recordings.push_back({header});
    }
    recordings.back().files.push_back(path);
  }
  return recordings;
}

void read_recording(const Recording& recording, const ConsumerFactory& make_consumer,
                    const Notify& notify) {
  RecordingReader reader{make_consumer, notify};
  for (const auto& path : recording.files) reader.read_file(path);
  reader.end();
}

}  // namespace precog::tune
