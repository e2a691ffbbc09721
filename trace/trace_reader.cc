#include <zstd.h>

#include <fstream>
#include <system_error>

#include "trace/batch_codec.h"
#include "trace/model_file.h"
#include "trace/record_framing.h"
#include "trace/trace.h"

namespace precog::trace {
namespace {

constexpr std::size_t chunk_size = 64 << 10;
constexpr std::size_t block_header_size = 3;

}  // namespace

class TraceReader::Stream {
 public:
  explicit Stream(const std::filesystem::path& path) : file_{path, std::ios::binary} {
    if (!file_) throw std::system_error{errno, std::generic_category()};
    if (!decompress_more() || !unread_.starts_with(trace_magic)) {
      throw std::runtime_error{"it is not a precog trace"};
    }
    unread_.remove_prefix(trace_magic.size());
    stored::TraceHeader wire;
    check_intact(read(wire));
    check_version(wire.version());
    check_intact(wire.deadline_us() > 0);
    header = {.run = wire.run(),
              .batches_before = wire.batches_before(),
              .wall_offset = duration_from(wire.wall_offset_us()),
              .deadline = duration_from(wire.deadline_us()),
              .shadow = wire.shadow(),
              .parameters = parse_model(wire.model())};
    decoder.emplace(wire);
  }

  bool read(google::protobuf::MessageLite& message) {
    auto bytes = take_record(unread_, records_);
    for (; !bytes; bytes = take_record(unread_, records_)) {
      if (decompress_more()) continue;
      check_intact(!broken_ && (!finished || unread_.empty()));
      return false;
    }
    ++records_;
    check_intact(message.ParseFromArray(bytes->data(), static_cast<int>(bytes->size())));
    return true;
  }

  TraceHeader header;
  std::optional<BatchDecoder> decoder;
  stored::Batch wire_batch;  // Reused, to avoid allocation.
  bool finished = false;

 private:
  // Returns whether it decompressed anything. All the data before any damage is still returned.
  bool decompress_more() {
    decompressed_.erase(0, decompressed_.size() - unread_.size());
    const std::size_t kept = decompressed_.size();
    decompressed_.resize(kept + chunk_size);
    ZSTD_outBuffer out{decompressed_.data(), decompressed_.size(), kept};
    while (!broken_ && out.pos < out.size) {
      // One block at a time, since zstd withholds all the output of a call that fails.
      if (in_.pos == in_.size) {
        file_.read(compressed_.data(), static_cast<std::streamsize>(wanted_));
        in_ = {compressed_.data(), static_cast<std::size_t>(file_.gcount()), 0};
      }
      const std::size_t before = out.pos;
      const std::size_t next = ZSTD_decompressStream(decompressor_.get(), &out, &in_);
      broken_ = ZSTD_isError(next) != 0 || file_.bad();
      if (broken_ || (in_.size == 0 && out.pos == before)) break;
      finished = next == 0;
      // zstd's size hint includes the next block's header. Leave that unread, since it may be
      // damaged.
      wanted_ = std::clamp(next - std::min(next, block_header_size), std::size_t{1}, chunk_size);
    }
    decompressed_.resize(out.pos);
    unread_ = decompressed_;
    return out.pos > kept;
  }

  std::ifstream file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx};
  std::array<char, chunk_size> compressed_;
  ZSTD_inBuffer in_{};
  std::size_t wanted_ = 1;
  bool broken_ = false;
  std::string decompressed_;
  std::string_view unread_;
  std::uint32_t records_ = 0;
};

TraceReader::TraceReader(const std::filesystem::path& path)
    : stream_{std::make_unique<Stream>(path)} {}

TraceReader::~TraceReader() = default;

const TraceHeader& TraceReader::header() const { return stream_->header; }

bool TraceReader::read(TraceBatch& batch) {
  if (!stream_->read(stream_->wire_batch)) return false;
  stream_->decoder->decode(stream_->wire_batch, batch);
  return true;
}

bool TraceReader::finished() const { return stream_->finished; }

}  // namespace precog::trace
