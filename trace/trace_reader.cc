#include <zstd.h>

#include <fstream>
#include <system_error>

#include "trace/batch_codec.h"
#include "trace/model_file.h"
#include "trace/record.h"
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
    if (!unpack_more() || !unread_.starts_with(trace_magic)) {
      throw std::runtime_error{"it is not a precog trace"};
    }
    unread_.remove_prefix(trace_magic.size());
    v1::stored::TraceHeader wire;
    expect(read(wire));
    check_version(wire.version());
    expect(wire.deadline_us() > 0);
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
      if (unpack_more()) continue;
      expect(!broken_ && (!finished || unread_.empty()));
      return false;
    }
    ++records_;
    expect(message.ParseFromArray(bytes->data(), static_cast<int>(bytes->size())));
    return true;
  }

  TraceHeader header;
  std::optional<BatchDecoder> decoder;
  v1::stored::Batch wire_batch;  // Kept for its buffers.
  bool finished = false;

 private:
  // Whether there was any more. All that comes before any damage is handed over first.
  bool unpack_more() {
    unpacked_.erase(0, unpacked_.size() - unread_.size());
    const std::size_t kept = unpacked_.size();
    unpacked_.resize(kept + chunk_size);
    ZSTD_outBuffer out{unpacked_.data(), unpacked_.size(), kept};
    while (!broken_ && out.pos < out.size) {
      // One block at a time, since zstd withholds all the output of a call that fails.
      if (in_.pos == in_.size) {
        file_.read(packed_.data(), static_cast<std::streamsize>(wanted_));
        in_ = {packed_.data(), static_cast<std::size_t>(file_.gcount()), 0};
      }
      const std::size_t before = out.pos;
      const std::size_t next = ZSTD_decompressStream(unpacker_.get(), &out, &in_);
      broken_ = ZSTD_isError(next) != 0 || file_.bad();
      if (broken_ || (in_.size == 0 && out.pos == before)) break;
      finished = next == 0;
      // The hint takes in the next block's header, which may be the damaged part.
      wanted_ = std::clamp(next - std::min(next, block_header_size), std::size_t{1}, chunk_size);
    }
    unpacked_.resize(out.pos);
    unread_ = unpacked_;
    return out.pos > kept;
  }

  std::ifstream file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> unpacker_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::array<char, chunk_size> packed_;
  ZSTD_inBuffer in_{};
  std::size_t wanted_ = 1;
  bool broken_ = false;
  std::string unpacked_;
  std::string_view unread_;
  std::uint32_t records_ = 0;
};

TraceReader::TraceReader(const std::filesystem::path& path)
    : stream_{std::make_unique<Stream>(path)} {}

TraceReader::~TraceReader() = default;

const TraceHeader& TraceReader::header() const { return stream_->header; }

bool TraceReader::read(Batch& batch) {
  if (!stream_->read(stream_->wire_batch)) return false;
  stream_->decoder->decode(stream_->wire_batch, batch);
  return true;
}

bool TraceReader::finished() const { return stream_->finished; }

}  // namespace precog::trace
