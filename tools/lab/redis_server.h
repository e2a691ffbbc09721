#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redis/blocking_connection.h"
#include "tools/lab/process.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog::lab {

// redis-server, or the program named by the environment variable PRECOG_REDIS_SERVER.
std::string redis_program();

// A real server on loopback, with DEBUG on and saving off. The environment variable
// PRECOG_REDIS_IO_THREADS gives it a default for --io-threads.
class RedisServer {
 public:
  // `arguments` are the server's own, such as {"--maxclients", "50"}. With "--sentinel" as the
  // last of them, it is a Sentinel.
  explicit RedisServer(std::vector<std::string> arguments = {});

  // Ends any running process and starts another on the same port and directory. Returns once it
  // takes connections, which is before it has loaded its data.
  void restart();

  std::string address() const { return port_.address(); }
  std::uint16_t port() const { return port_.number(); }
  const ScratchDirectory& directory() const { return directory_; }
  Process& process() { return *process_; }

  // Logs in with the password of --requirepass, if that was given.
  BlockingConnection connect() const;
  // Runs the command on a new connection. Throws std::runtime_error if the reply is an error.
  Reply call(std::initializer_list<std::string_view> command) const;
  // Whether the reply's text contains `words`.
  bool reply_contains(std::initializer_list<std::string_view> command,
                      std::string_view words) const;
  // Waits until this replica has a copy and follows its primary.
  void await_sync() const;

 private:
  std::vector<std::string> arguments_;
  ScratchDirectory directory_;
  ReservedPort port_;
  std::optional<Process> process_;
};

// A number from a reply to INFO. Throws std::runtime_error if it is missing.
double info_number(const Reply& info, std::string_view field);

// For EVAL: keeps the main thread busy for ARGV[1] microseconds. Newer servers hold TIME still
// during a script, and offer os.clock instead.
inline constexpr std::string_view busy_script = R"(
local clock = rawget(_G, 'os')
local function now()
  if clock then return clock.clock() * 1e6 end
  local t = redis.call('TIME')
  return t[1] * 1e6 + t[2]
end
local stop = now() + ARGV[1]
while now() < stop do for _ = 1, 1000 do end end
return 1)";

}  // namespace precog::lab
