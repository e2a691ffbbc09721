#include "trace/record_framing.h"

#include <google/protobuf/io/coded_stream.h>
#include <zlib.h>

#include <format>
#include <stdexcept>

namespace precog::trace {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::size_t prefix_size = 8;
// Far larger than a batch of thousands of shards, but small enough to bound the memory that a
// corrupt length can cost.
constexpr std::uint32_t largest_message = 64 << 20;

const std::uint8_t* data_of(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

std::uint32_t checksum(std::uint32_t index, std::string_view message) {
  return crc32_z(index, data_of(message), message.size());
}

}  // namespace

void append_record(std::string& bytes, std::uint32_t index, std::string_view message) {
  std::uint8_t prefix[prefix_size];
  CodedOutputStream::WriteLittleEndian32ToArray(
      checksum(index, message),
      CodedOutputStream::WriteLittleEndian32ToArray(message.size(), prefix));
  bytes.append(std::begin(prefix), std::end(prefix)).append(message);
}

std::optional<std::string_view> take_record(std::string_view& bytes, std::uint32_t index) {
  if (bytes.size() < prefix_size) return std::nullopt;
  std::uint32_t size = 0;
  std::uint32_t sum = 0;
  CodedInputStream::ReadLittleEndian32FromArray(
      CodedInputStream::ReadLittleEndian32FromArray(data_of(bytes), &size), &sum);
  check_intact(size <= largest_message);
  if (bytes.size() < prefix_size + size) return std::nullopt;
  const auto message = bytes.substr(prefix_size, size);
  check_intact(checksum(index, message) == sum);
  bytes.remove_prefix(prefix_size + size);
  return message;
}

void check_version(std::uint32_t version) {
  check_intact(version > 0);
  if (version <= format_version) return;
  throw std::runtime_error{std::format("it is of version {}, and needs a later precog", version)};
}

void check_intact(bool condition) {
  if (!condition) throw std::runtime_error{"it is damaged"};
}

Duration duration_from(std::int64_t microseconds) {
  constexpr Duration longest = std::chrono::years{250};
  const Duration duration{microseconds};
  check_intact(duration > -longest && duration < longest);
  return duration;
}

}  // namespace precog::trace
