#include "proxy/forwarding/request_framer.h"

extern "C" {
#include <hiredis/sds.h>
}

#include <algorithm>
#include <span>
#include <utility>

#include "redis/resp.h"

namespace precog::proxy {
namespace {

using Status = RequestFramer::Status;

struct Header {
  Status status = Status::incomplete;
  std::size_t size = 0;
  std::size_t number = 0;
};

// A line such as "$12\r\n".
Header read_header(std::string_view bytes, char type, std::size_t largest) {
  if (bytes.empty()) return {};
  if (bytes[0] != type) return {Status::irregular};
  std::size_t number = 0;
  std::size_t end = 1;
  for (; end < bytes.size() && bytes[end] >= '0' && bytes[end] <= '9'; ++end) {
    const bool follows_zero = end > 1 && number == 0;
    number = 10 * number + (bytes[end] - '0');
    if (follows_zero || number > largest) return {Status::irregular};
  }
  if (end == bytes.size()) return {};
  if (end == 1 || bytes[end] != '\r') return {Status::irregular};
  if (end + 1 == bytes.size()) return {};
  return {bytes[end + 1] == '\n' ? Status::complete : Status::irregular, end + 2, number};
}

constexpr std::size_t most_words = INT32_MAX;
constexpr std::size_t longest_word = std::size_t{1} << 40;

}  // namespace

Status RequestFramer::scan(std::string_view request) {
  std::string_view rest = request.substr(scanned_);
  const auto stop = [&](Status status) {
    scanned_ = request.size() - rest.size();
    return status;
  };
  if (next_ == Part::array_header) {
    const Header header = read_header(rest, '*', most_words);
    if (header.status != Status::complete) return header.status;
    rest.remove_prefix(header.size);
    words_left_ = word_count_ = header.number;
    next_ = Part::word_header;
  }
  for (; words_left_ > 0; --words_left_) {
    if (next_ == Part::word_header) {
      const Header header = read_header(rest, '$', longest_word);
      if (header.status != Status::complete) return stop(header.status);
      rest.remove_prefix(header.size);
      word_bytes_left_ = header.number;
      next_ = Part::word;
    }
    const std::size_t present = std::min(word_bytes_left_, rest.size());
    word_bytes_left_ -= present;
    rest.remove_prefix(present);
    if (rest.size() < 2) return stop(Status::incomplete);
    if (rest[0] != '\r' || rest[1] != '\n') return stop(Status::irregular);
    rest.remove_prefix(2);
    next_ = Part::word_header;
  }
  return stop(Status::complete);
}

std::size_t RequestFramer::release() { return std::exchange(scanned_, 0); }

WordReader::WordReader(std::string_view request)
    : bytes_{request.substr(read_header(request, '*', most_words).size)} {}

std::optional<std::string_view> WordReader::next() {
  const Header header = read_header(bytes_, '$', longest_word);
  const std::size_t size = header.size + header.number + 2;
  if (header.status != Status::complete || size > bytes_.size()) return std::nullopt;
  return std::exchange(bytes_, bytes_.substr(size)).substr(header.size, header.number);
}

std::vector<std::string_view> WordReader::rest() {
  std::vector<std::string_view> words;
  while (const auto word = next()) words.push_back(*word);
  return words;
}

// hiredis has the very function with which Redis splits these lines.
std::optional<std::string> array_from_inline(std::string_view line) {
  if (line.contains('\0')) return std::nullopt;
  int count = 0;
  sds* split = sdssplitargs(std::string{line}.c_str(), &count);
  if (split == nullptr) return std::nullopt;
  std::vector<std::string_view> words;
  for (char* word : std::span(split, count)) words.emplace_back(word, sdslen(word));
  std::string array;
  append_command(array, words);
  sdsfreesplitres(split, count);
  return array;
}

}  // namespace precog::proxy
