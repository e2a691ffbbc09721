#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace precog::proxy {

// Finds where a request ends, however its bytes are split. It accepts only the form that every
// server reads in the same way: an array of bulk strings, with plain numbers and every CRLF.
class RequestFramer {
 public:
  enum class Status : std::uint8_t { incomplete, complete, irregular };

  // `request` starts with the bytes of the last call, less those that have been released.
  Status scan(std::string_view request);

  // How many bytes of `request` belong to the request and have been checked.
  std::size_t scanned() const { return scanned_; }
  // The least size that the request can have.
  std::size_t least_size() const { return scanned_ + word_bytes_left_; }
  std::size_t word_count() const { return word_count_; }
  // Returns scanned(). The next scan() starts after those bytes.
  std::size_t release();

 private:
  enum class Part : std::uint8_t { array_header, word_header, word };

  std::size_t scanned_ = 0;
  std::size_t word_bytes_left_ = 0;
  std::uint32_t word_count_ = 0;
  std::uint32_t words_left_ = 0;
  Part next_ = Part::array_header;
};

// Reads the words of bytes that a RequestFramer has checked.
class WordReader {
 public:
  explicit WordReader(std::string_view request);

  // Nothing at the end, or if the word is cut short.
  std::optional<std::string_view> next();
  std::vector<std::string_view> rest();

 private:
  std::string_view bytes_;
};

// Rewrites a line of an inline command as an array. Returns nothing if its quotes do not balance.
std::optional<std::string> array_from_inline(std::string_view line);

}  // namespace precog::proxy
