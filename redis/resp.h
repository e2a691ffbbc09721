#pragma once

#include <precog/reply.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct redisReader;

// The Redis protocol, by hiredis, with the limits that hiredis lacks.
namespace precog {

using Command = std::span<const std::string_view>;

void append_command(std::string& out, Command command);

// Throws ConnectionError for bad syntax, for arrays nested more than eight deep, and for a reply
// that is still unfinished after `reply_limit` bytes or has more than one element for each 32 of
// them. It is unusable after that.
class ReplyReader {
 public:
  explicit ReplyReader(std::size_t reply_limit);
  ReplyReader(const ReplyReader&) = delete;  // hiredis holds a pointer to this.
  ReplyReader& operator=(const ReplyReader&) = delete;

  void feed(std::string_view bytes);
  std::optional<Reply> next();

  std::size_t bytes_fed() const { return bytes_fed_; }

 private:
  struct Builder;

  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  Reply building_;
  std::size_t elements_ = 0;  // Of `building_`, at every depth.
  std::size_t reply_limit_;
  std::size_t bytes_fed_ = 0;
  std::size_t bytes_finished_ = 0;
  bool awaits_line_end_ = false;
};

}  // namespace precog
