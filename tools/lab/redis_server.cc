#include "tools/lab/redis_server.h"

#include <algorithm>
#include <cstdlib>
#include <format>

#include "common/clock.h"
#include "common/text.h"
#include "redis/info.h"
#include "tools/lab/eventually.h"

namespace precog::lab {
namespace {

BlockingConnection connect_to(const std::string& address, const std::string& password) {
  ConnectionSettings settings{.address = parse_redis_address(address)};
  settings.address.password = password;
  return {settings, clock_now() + 20s};
}

}  // namespace

std::string redis_program() {
  const char* program = std::getenv("PRECOG_REDIS_SERVER");
  return program != nullptr ? program : "redis-server";
}

RedisServer::RedisServer(std::vector<std::string> arguments) : arguments_{std::move(arguments)} {
  restart();
}

void RedisServer::restart() {
  std::vector<std::string> command{redis_program()};
  if (!arguments_.empty() && arguments_.back() == "--sentinel") {
    const std::string file = "sentinel.conf";  // Where it keeps its state.
    command.push_back(directory_.write(file, directory_.read(file)));
  } else if (const char* threads = std::getenv("PRECOG_REDIS_IO_THREADS")) {
    command.insert(command.end(), {"--io-threads", threads});
  }
  command.insert(command.end(), {"--port", std::to_string(port()), "--bind", "127.0.0.1"});
  command.insert(command.end(), {"--dir", directory_.path(), "--save", ""});
  command.insert(command.end(), {"--enable-debug-command", "local"});
  command.append_range(arguments_);
  process_.emplace(command, Process::Options{.output = directory_.path() / "log"});

  bool listening = false;
  eventually([&] {
    try {
      connect_to(address(), "");
      listening = true;
    } catch (const ConnectionError&) {
      return process_->wait({}).has_value();
    }
    return true;
  });
  if (!listening) throw std::runtime_error{"Redis did not start: " + directory_.read("log")};
}

BlockingConnection RedisServer::connect() const {
  const auto flag = std::ranges::find(arguments_, "--requirepass");
  return connect_to(address(), flag == arguments_.end() ? "" : *std::next(flag));
}

Reply RedisServer::call(std::initializer_list<std::string_view> command) const {
  Reply reply = connect().call(command);
  if (reply.is_error()) throw std::runtime_error{"Redis said: " + reply.text};
  return reply;
}

bool RedisServer::reply_contains(std::initializer_list<std::string_view> command,
                                 std::string_view words) const {
  return call(command).text.contains(words);
}

void RedisServer::await_sync() const {
  await("a replica to sync",
        [&] { return reply_contains({"INFO", "replication"}, "link_status:up"); });
}

double info_number(const Reply& info, std::string_view field) {
  if (const auto value = parse_number<double>(info_field(info.text, field))) return *value;
  throw std::runtime_error{std::format("Redis's INFO lacks {}", field)};
}

}  // namespace precog::lab
