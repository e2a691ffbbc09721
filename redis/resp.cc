#include "redis/resp.h"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <charconv>
#include <format>
#include <utility>

#include "net/connection_error.h"

namespace precog {
namespace {

constexpr std::size_t long_reply = 4U << 20;
constexpr int deepest_nesting = 8;  // The reply to COMMAND needs it all.
// hiredis searches an unfinished line from its start each time, so a longer one waits for its end.
constexpr std::size_t longest_rescan = 4096;

// An element may take three bytes on the wire, and takes 72 in memory.
std::size_t most_elements(std::size_t reply_limit) { return std::max(reply_limit / 32, 1024UL); }

[[noreturn]] void throw_protocol_error(const std::string& reason) {
  throw ConnectionError{ConnectionError::Kind::protocol, reason};
}

}  // namespace

// Arrays grow as their elements arrive: hiredis's own would be allocated from the header alone.
struct ReplyReader::Builder : redisReplyObjectFunctions {
  Builder() noexcept : redisReplyObjectFunctions{} {
    createString = [](const redisReadTask* task, char* text, std::size_t size) -> void* {
      auto type = Reply::Type::string;
      if (task->type == REDIS_REPLY_STATUS) type = Reply::Type::status;
      if (task->type == REDIS_REPLY_ERROR) type = Reply::Type::error;
      Reply* reply = place(task, type);
      if (reply != nullptr) reply->text.assign(text, size);
      return reply;
    };
    // The length's type differs between hiredis 0.14 and 1.x.
    createArray = [](const redisReadTask* task, auto /*length*/) -> void* {
      return place(task, Reply::Type::array);
    };
    createInteger = [](const redisReadTask* task, long long value) -> void* {
      Reply* reply = place(task, Reply::Type::integer);
      if (reply != nullptr) reply->integer = value;
      return reply;
    };
    createNil = [](const redisReadTask* task) -> void* { return place(task, Reply::Type::nil); };
    freeObject = [](void* /*owned_by_the_reader*/) {};
  }

  static void install(ReplyReader& reader) {
    static Builder builder;
    reader.reader_.reset(redisReaderCreateWithFunctions(&builder));
    if (!reader.reader_) throw std::bad_alloc{};
    reader.reader_->privdata = &reader;
  }

  // A null result makes hiredis fail.
  static Reply* place(const redisReadTask* task, Reply::Type type) {
    auto& reader = *static_cast<ReplyReader*>(task->privdata);
    int depth = 0;
    for (const auto* above = task->parent; above != nullptr; above = above->parent) ++depth;
    if (depth > deepest_nesting || ++reader.elements_ > most_elements(reader.reply_limit_)) {
      return nullptr;
    }
    Reply* reply = depth == 0 ? &reader.building_
                              : &static_cast<Reply*>(task->parent->obj)->elements.emplace_back();
    reply->type = type;
    return reply;
  }
};

// hiredis's own formatter, with its sprintf and malloc, costs a tenth of a pipeline's throughput.
void append_command(std::string& out, Command command) {
  constexpr std::size_t most_digits = 20;
  constexpr std::size_t most_framing = 1 + most_digits + 2 + 2;
  const std::size_t start = out.size();
  std::size_t longest = start + most_framing;
  for (const auto word : command) longest += most_framing + word.size();
  out.resize_and_overwrite(longest, [&](char* text, std::size_t /*size*/) {
    char* end = text + start;
    const auto put = [&](std::string_view bytes) { end = std::ranges::copy(bytes, end).out; };
    const auto put_header = [&](char type, std::size_t size) {
      *end++ = type;
      end = std::to_chars(end, end + most_digits, size).ptr;
      put("\r\n");
    };
    put_header('*', command.size());
    for (const auto word : command) {
      put_header('$', word.size());
      put(word);
      put("\r\n");
    }
    return end - text;
  });
}

ReplyReader::ReplyReader(std::size_t reply_limit)
    : reader_{nullptr, redisReaderFree}, reply_limit_{reply_limit} {
  Builder::install(*this);
}

void ReplyReader::feed(std::string_view bytes) {
  bytes_fed_ += bytes.size();
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
  if (!awaits_line_end_) return;
  const std::string_view buffer{reader_->buf, reader_->len};
  awaits_line_end_ = buffer.find("\r\n", buffer.size() - bytes.size() - 1) == std::string::npos;
}

std::optional<Reply> ReplyReader::next() {
  void* finished = nullptr;
  if (!awaits_line_end_ && redisReaderGetReply(reader_.get(), &finished) != REDIS_OK) {
    const std::size_t most = most_elements(reply_limit_);
    throw_protocol_error(elements_ > most
                             ? std::format("a reply has more than {} elements", most)
                             : "the reply is not in the Redis protocol, or is nested too deeply");
  }
  const std::size_t unparsed = reader_->len - reader_->pos;
  if (finished != nullptr) {
    // hiredis would keep its buffer until the next reply, which an idle connection may never get.
    if (unparsed == 0 && bytes_fed_ - bytes_finished_ > long_reply) Builder::install(*this);
    bytes_finished_ = bytes_fed_ - unparsed;
    elements_ = 0;
    return std::exchange(building_, {});
  }
  if (bytes_fed_ - bytes_finished_ > reply_limit_) {
    throw_protocol_error(std::format("a reply is longer than {} bytes", reply_limit_));
  }
  awaits_line_end_ = unparsed > longest_rescan;
  return std::nullopt;
}

}  // namespace precog
