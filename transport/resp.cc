#include "transport/resp.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <utility>

#include "transport/connection_error.h"

namespace precog {
namespace {

constexpr int deepest_nesting = 8;  // The reply to COMMAND needs it all.

// Arrays grow as their elements arrive: hiredis's own would be allocated from the header alone.
// A null result makes hiredis fail.
Reply* place(const redisReadTask* task, Reply::Type type) {
  int depth = 0;
  for (const auto* above = task->parent; above != nullptr; above = above->parent) ++depth;
  if (depth > deepest_nesting) return nullptr;
  Reply* reply = depth == 0 ? static_cast<Reply*>(task->privdata)
                            : &static_cast<Reply*>(task->parent->obj)->elements.emplace_back();
  reply->type = type;
  return reply;
}

redisReplyObjectFunctions make_builders() noexcept {
  redisReplyObjectFunctions builders{};
  builders.createString = [](const redisReadTask* task, char* text, std::size_t size) -> void* {
    auto type = Reply::Type::string;
    if (task->type == REDIS_REPLY_STATUS) type = Reply::Type::status;
    if (task->type == REDIS_REPLY_ERROR) type = Reply::Type::error;
    Reply* reply = place(task, type);
    if (reply != nullptr) reply->text.assign(text, size);
    return reply;
  };
  // The length's type differs between hiredis 0.14 and 1.x.
  builders.createArray = [](const redisReadTask* task, auto /*length*/) -> void* {
    return place(task, Reply::Type::array);
  };
  builders.createInteger = [](const redisReadTask* task, long long value) -> void* {
    Reply* reply = place(task, Reply::Type::integer);
    if (reply != nullptr) reply->integer = value;
    return reply;
  };
  builders.createNil = [](const redisReadTask* task) -> void* {
    return place(task, Reply::Type::nil);
  };
  builders.freeObject = [](void* /*owned_by_the_reader*/) {};
  return builders;
}

redisReplyObjectFunctions* builders() {
  static redisReplyObjectFunctions functions = make_builders();
  return &functions;
}

}  // namespace

// hiredis's own formatter, with its sprintf and malloc, costs a tenth of a pipeline's throughput.
void append_command(std::string& out, Command command) {
  const auto append_header = [&](char type, std::size_t size) {
    out += type;
    out += std::to_string(size);
    out += "\r\n";
  };
  append_header('*', command.size());
  for (const auto word : command) {
    append_header('$', word.size());
    out += word;
    out += "\r\n";
  }
}

ReplyReader::ReplyReader(std::size_t reply_limit)
    : reader_{redisReaderCreateWithFunctions(builders()), redisReaderFree},
      reply_limit_{reply_limit} {
  if (!reader_) throw std::bad_alloc{};
  reader_->privdata = &building_;
}

void ReplyReader::feed(std::string_view bytes) {
  unfinished_bytes_ += bytes.size();
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

std::optional<Reply> ReplyReader::next() {
  void* finished = nullptr;
  if (redisReaderGetReply(reader_.get(), &finished) != REDIS_OK) {
    throw ConnectionError{ConnectionError::Kind::protocol,
                          "the reply is not in the Redis protocol, or is nested too deeply"};
  }
  if (finished != nullptr) {
    unfinished_bytes_ = reader_->len - reader_->pos;
    return std::exchange(building_, {});
  }
  if (unfinished_bytes_ > reply_limit_) {
    throw ConnectionError{ConnectionError::Kind::protocol,
                          fmt::format("a reply is longer than {} bytes", reply_limit_)};
  }
  return std::nullopt;
}

}  // namespace precog
