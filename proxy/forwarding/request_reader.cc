#include "proxy/forwarding/request_reader.h"

#include "proxy/forwarding/upstream.h"

namespace precog::proxy {
namespace {

using Form = Request::Form;
using FramerStatus = RequestFramer::Status;

constexpr std::size_t longest_inline_command = 64 * 1024UL;  // As in Redis.

Request irregular_request(std::string_view input) {
  return {Form::irregular, input, input.size(), {CommandKind::raw}};
}

}  // namespace

std::optional<Request> RequestReader::peek(std::string_view input, bool is_guest) {
  if (input.front() != '*') return peek_inline(input, is_guest);
  const FramerStatus status = framer_.scan(input);
  if (is_guest && framer_.word_count() > most_guest_words) return Request{Form::too_many_words};
  if (is_guest && framer_.least_size() > longest_guest_request) return Request{Form::too_long};
  if (status == FramerStatus::irregular) return irregular_request(input);
  const bool is_whole = status == FramerStatus::complete;
  if (!is_whole && framer_.least_size() <= Upstream::largest_shared_message) return std::nullopt;
  const std::string_view bytes = input.substr(0, framer_.scanned());
  const Form form = framer_.word_count() == 0 ? Form::empty : is_whole ? Form::whole : Form::start;
  return Request{form, bytes, bytes.size(), classify(bytes)};
}

std::optional<Request> RequestReader::peek_inline(std::string_view input, bool is_guest) {
  const std::size_t end = input.find('\n');
  const std::string_view line = input.substr(0, end);
  if (is_guest && line.size() > longest_guest_request) return Request{Form::too_long};
  if (line.size() > longest_inline_command) return irregular_request(input);
  if (end == std::string_view::npos) return std::nullopt;
  auto array = array_from_inline(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
  if (!array) return irregular_request(input);
  rewritten_ = *std::move(array);
  RequestFramer rewritten;
  rewritten.scan(rewritten_);
  // The server would close a connection that other guests share.
  if (is_guest && rewritten.word_count() > most_guest_words) return Request{Form::too_many_words};
  const Form form = rewritten.word_count() == 0 ? Form::empty : Form::whole;
  return Request{form, rewritten_, end + 1, classify(rewritten_)};
}

std::optional<Request> RequestReader::peek_rest(std::string_view input) {
  const FramerStatus status = framer_.scan(input);
  if (status == FramerStatus::irregular) return irregular_request(input);
  if (framer_.scanned() == 0) return std::nullopt;
  const Form form = status == FramerStatus::complete ? Form::whole : Form::start;
  return Request{form, input.substr(0, framer_.scanned()), framer_.scanned()};
}

void RequestReader::pop(const Request& request) {
  is_inside_request_ = request.form == Form::start;
  if (is_inside_request_) {
    framer_.release();
  } else {
    framer_ = {};
  }
  if (!rewritten_.empty()) std::string{}.swap(rewritten_);
}

}  // namespace precog::proxy
