#pragma once

#include <hiredis/hiredis.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/clock.h"
#include "net/address.h"

namespace precog {

// Keeps trying a shard as a new client would, with none of precog's own code for Redis, and
// compares the outcomes with the verdict.
class NewClientCheck {
 public:
  static constexpr const char* user = "app";
  static constexpr const char* password = "app-secret";

  NewClientCheck(const std::string& address, std::string key, std::function<bool()> is_ok)
      : endpoint_{parse_redis_address(address).endpoint},
        key_{std::move(key)},
        is_ok_{std::move(is_ok)},
        thread_{[this](const std::stop_token& stop) { run(stop); }} {}

  bool is_served() const { return is_served_; }
  // Whether the client has ever been refused for 5 s on end while the shard was `ok`.
  bool found_false_ok() const { return found_false_ok_; }

 private:
  static constexpr Duration gap = 50ms;
  static constexpr Duration timeout = 200ms;

  void run(const std::stop_token& stop) {
    for (Duration refused_while_ok{}; !stop.stop_requested();) {
      const Instant start = clock_now();
      const bool served = try_once();
      is_served_ = served;
      std::this_thread::sleep_for(gap);
      // A pause of the whole machine holds the agent up too, so most of it is not counted.
      refused_while_ok += std::min(clock_now() - start, timeout + gap);
      if (served || !is_ok_()) refused_while_ok = {};
      if (refused_while_ok >= 5s) found_false_ok_ = true;
    }
  }

  bool try_once() const {
    const timeval limit{.tv_usec = timeout.count()};
    const std::unique_ptr<redisContext, decltype(&redisFree)> context{
        redisConnectWithTimeout(endpoint_.host.c_str(), endpoint_.port, limit), redisFree};
    if (!context || context->err != 0 || redisSetTimeout(context.get(), limit) != REDIS_OK) {
      return false;
    }
    const auto succeeds = [&](const char* format, auto... arguments) {
      const std::unique_ptr<void, decltype(&freeReplyObject)> reply{
          redisCommand(context.get(), format, arguments...), freeReplyObject};
      return reply && static_cast<const redisReply*>(reply.get())->type != REDIS_REPLY_ERROR;
    };
    return succeeds("AUTH %s %s", user, password) && succeeds("GET %s", key_.c_str()) &&
           succeeds("SET %s small", key_.c_str());
  }

  Endpoint endpoint_;
  std::string key_;
  std::function<bool()> is_ok_;
  std::atomic<bool> is_served_ = false;
  std::atomic<bool> found_false_ok_ = false;
  std::jthread thread_;
};

}  // namespace precog
