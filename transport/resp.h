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
// that is still unfinished after `reply_limit` bytes. It is unusable after that.
class ReplyReader {
 public:
  explicit ReplyReader(std::size_t reply_limit);
  ReplyReader(const ReplyReader&) = delete;  // hiredis holds a pointer to `building_`.
  ReplyReader& operator=(const ReplyReader&) = delete;

  void feed(std::string_view bytes);
  std::optional<Reply> next();

 private:
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  Reply building_;
  std::size_t reply_limit_;
  std::size_t unfinished_bytes_ = 0;
};

}  // namespace precog
