#pragma once

#include <precog/store.h>

#include "tools/lab/redis_server.h"
#include "tools/lab/scratch_directory.h"

namespace precog::bench {

using Commands = std::vector<std::vector<std::string_view>>;

void on_threads(int count, const std::function<void(int)>& work);
// How many times a second the threads together complete `round`, measured over 10 ms.
double rate_of(int threads, const std::function<void(int)>& round);
void require_answer(bool answered);

// One server under many names, each a link to its unix socket.
class AliasedShards {
 public:
  explicit AliasedShards(int count) {
    for (int index = 0; index < count; ++index) {
      const auto link = folder_.path() / std::to_string(index);
      std::filesystem::create_symlink("socket", link);
      addresses.push_back({"unix:" + link.string()});
    }
  }

  std::vector<ShardAddresses> addresses;

 private:
  lab::ScratchDirectory folder_;
  lab::RedisServer redis_{{"--unixsocket", folder_.path() / "socket"}};
};

// Each prints one table.
void compare_calls(const lab::RedisServer& redis);
void compare_values(const lab::RedisServer& redis);
void compare_shards(const lab::RedisServer& redis);
void overload_pool(const lab::RedisServer& redis);

}  // namespace precog::bench
