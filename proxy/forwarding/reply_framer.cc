#include "proxy/forwarding/reply_framer.h"

#include <algorithm>

namespace precog::proxy {
namespace {

constexpr std::uint64_t largest_length = std::uint64_t{1} << 40;

}  // namespace

std::size_t ReplyFramer::scan(std::string_view bytes) {
  std::size_t at = 0;
  if (!in_reply() && !bytes.empty()) values_left_ = 1;
  while (at < bytes.size() && in_reply()) {
    switch (next_) {
      case Part::type: begin_value(bytes[at++]); break;
      case Part::line: {
        const std::size_t end = bytes.find('\n', at);
        const bool follows_return =
            end != std::string_view::npos && (end > 0 ? bytes[end - 1] == '\r' : ended_in_return_);
        at = end == std::string_view::npos ? bytes.size() : end + 1;
        ended_in_return_ = bytes[at - 1] == '\r';
        if (!follows_return) break;
        --values_left_;
        next_ = Part::type;
        break;
      }
      case Part::number: read_header_letter(bytes[at++]); break;
      case Part::string: {
        const std::size_t present = std::min(number_, bytes.size() - at);
        at += present;
        number_ -= present;
        if (number_ > 0) return at;
        --values_left_;
        next_ = Part::type;
        break;
      }
      case Part::failed: return at;
    }
  }
  return at;
}

void ReplyFramer::begin_value(char type) {
  type_ = type;
  number_ = 0;
  is_null_ = ended_in_return_ = false;
  switch (type) {
    case '+':
    case '-':
    case ':':
    case '_':
    case '#':
    case ',':
    case '(': next_ = Part::line; break;
    case '$':
    case '=':
    case '!':
    case '*':
    case '~':
    case '>':
    case '%':
    case '|': next_ = Part::number; break;
    default: next_ = Part::failed;
  }
}

void ReplyFramer::read_header_letter(char letter) {
  if (letter >= '0' && letter <= '9' && number_ < largest_length) {
    number_ = 10 * number_ + (letter - '0');
  } else if (letter == '\n') {
    end_header();
  } else if (letter == '-') {
    is_null_ = true;
  } else if (letter != '\r') {
    next_ = Part::failed;
  }
}

void ReplyFramer::end_header() {
  next_ = Part::type;
  if (is_null_) {
    --values_left_;
  } else if (type_ == '$' || type_ == '=' || type_ == '!') {
    number_ += 2;
    next_ = Part::string;
  } else if (type_ == '|') {
    values_left_ += 2 * number_;  // Attributes come before the value, and do not replace it.
  } else {
    values_left_ += (type_ == '%' ? 2 * number_ : number_) - 1;
  }
}

}  // namespace precog::proxy
