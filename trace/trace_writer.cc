#include <zstd.h>

#include <cstdio>
#include <system_error>

#include "trace/batch_codec.h"
#include "trace/model_file.h"
#include "trace/record_framing.h"
#include "trace/trace.h"

namespace precog::trace {
namespace {

// Batches are small and infrequent, so a high compression level with a small window costs little.
constexpr int compression_level = 16;
constexpr int window_log = 16;

[[noreturn]] void fail() { throw std::system_error{errno, std::generic_category()}; }

}  // namespace

class TraceWriter::Stream {
 public:
  explicit Stream(const std::filesystem::path& path) : file_{std::fopen(path.c_str(), "wxe")} {
    if (!file_) fail();
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, compression_level);
    for (const auto size : {ZSTD_c_windowLog, ZSTD_c_hashLog, ZSTD_c_chainLog}) {
      ZSTD_CCtx_setParameter(compressor_.get(), size, window_log);
    }
  }

  // If the final write fails, the file reads like one whose writer was killed.
  ~Stream() {
    if (std::ferror(file_.get()) == 0) put(ZSTD_e_end);
  }

  void write(const google::protobuf::MessageLite& message) {
    append_record(unwritten_, records_++, message.SerializeAsString());
    if (!put(ZSTD_e_flush)) fail();
  }

  BatchEncoder encoder;
  std::uint64_t bytes_written = 0;

 private:
  bool put(ZSTD_EndDirective directive) {
    std::array<char, 16384> buffer;
    ZSTD_inBuffer in{unwritten_.data(), unwritten_.size(), 0};
    for (std::size_t left = 1; left > 0;) {
      ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
      left = ZSTD_compressStream2(compressor_.get(), &out, &in, directive);
      if (ZSTD_isError(left) != 0) return false;
      if (std::fwrite(buffer.data(), 1, out.pos, file_.get()) != out.pos) return false;
      bytes_written += out.pos;
    }
    unwritten_.clear();
    return true;
  }

  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx};
  std::string unwritten_{trace_magic};
  std::uint32_t records_ = 0;
};

TraceWriter::TraceWriter(const std::filesystem::path& path, const TraceHeader& header)
    : stream_{std::make_unique<Stream>(path)} {
  stored::TraceHeader wire;
  wire.set_version(format_version);
  wire.set_run(header.run);
  wire.set_batches_before(header.batches_before);
  wire.set_wall_offset_us(header.wall_offset.count());
  wire.set_deadline_us(header.deadline.count());
  wire.set_shadow(header.shadow);
  wire.set_model(model_text(header.parameters));
  BatchEncoder::add_field_names(wire);
  stream_->write(wire);
}

TraceWriter::~TraceWriter() = default;

void TraceWriter::write(const TraceBatch& batch) { stream_->write(stream_->encoder.encode(batch)); }

std::uint64_t TraceWriter::bytes_written() const { return stream_->bytes_written; }

}  // namespace precog::trace
