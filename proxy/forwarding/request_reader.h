#pragma once

#include <optional>
#include <string>

#include "proxy/forwarding/commands.h"
#include "proxy/forwarding/request_framer.h"

namespace precog::proxy {

// The request at the front of a client's input.
struct Request {
  enum class Form : std::uint8_t {
    whole,
    start,      // It is too long to wait for, so the rest is passed on as it comes.
    empty,      // It has no words, and Redis gives it no reply.
    irregular,  // Only the server can say what it means, which is usually a protocol error.
    // These two are only for a client that has not logged in.
    too_many_words,
    too_long,
  };

  Form form = Form::whole;
  std::string_view bytes;  // To send.
  std::size_t input_size = 0;
  CommandClass command;
};

// Divides a client's input into requests, and classifies them.
class RequestReader {
 public:
  // Redis's own limits before a login. The second applies here to the whole request.
  static constexpr std::size_t most_guest_words = 10;
  static constexpr std::size_t longest_guest_request = 16 * 1024UL;

  // Nothing if more input is needed. It gives the same request until pop(), and remembers how far
  // it has read, so `input` must begin with the same bytes each time.
  std::optional<Request> peek(std::string_view input, bool is_guest);
  void pop(const Request& request);
  // Call when bytes have been put in front of the input.
  void restart() { framer_ = {}; }

  // After a request of the form `start`, the next part of it: `whole` for the last.
  bool is_inside_request() const { return is_inside_request_; }
  std::optional<Request> peek_rest(std::string_view input);

 private:
  std::optional<Request> peek_inline(std::string_view input, bool is_guest);

  RequestFramer framer_;
  bool is_inside_request_ = false;
  std::string rewritten_;  // An inline command, as an array.
};

}  // namespace precog::proxy
