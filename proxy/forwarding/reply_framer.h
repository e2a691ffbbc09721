#pragma once

#include <cstdint>
#include <string_view>

namespace precog::proxy {

// Finds where each RESP2 or RESP3 reply ends. It keeps no bytes, and takes no memory for nesting.
class ReplyFramer {
 public:
  // Returns how many of `bytes` belong to the present reply.
  std::size_t scan(std::string_view bytes);

  // Whether a reply has begun and not ended.
  bool in_reply() const { return values_left_ > 0; }
  // Whether the bytes were not RESP. The framer is then of no further use.
  bool failed() const { return next_ == Part::failed; }
  // How much of a long string is still to come.
  std::uint64_t string_bytes_left() const { return next_ == Part::string ? number_ : 0; }

 private:
  enum class Part : std::uint8_t { type, line, number, string, failed };

  void begin_value(char type);
  void read_header_letter(char letter);
  void end_header();

  std::uint64_t values_left_ = 0;  // At every depth together.
  std::uint64_t number_ = 0;
  Part next_ = Part::type;
  char type_ = 0;
  bool is_null_ = false;
  bool ended_in_return_ = false;  // Whether the part of a line that has come ends in CR.
};

}  // namespace precog::proxy
