// Guards a plain hiredis connection with a gate, and reads one key ten times a second.
#include <hiredis/hiredis.h>
#include <precog/gate.h>

#include <format>
#include <iostream>
#include <memory>
#include <thread>

using namespace std::chrono_literals;

namespace {

// The application's own client, with its own timeout.
class Redis {
 public:
  Redis(std::string host, int port) : host_{std::move(host)}, port_{port} {}

  precog::Attempt get(const char* key, std::string& value) {
    constexpr timeval timeout{.tv_usec = 150'000};
    // After a failure the old connection may hold an unread reply.
    if (!context_ || context_->err != 0) {
      context_.reset(redisConnectWithTimeout(host_.c_str(), port_, timeout));
      if (!context_ || context_->err != 0) return precog::Attempt::not_run;
      redisSetTimeout(context_.get(), timeout);
    }
    const std::unique_ptr<redisReply, void (*)(void*)> reply{
        static_cast<redisReply*>(redisCommand(context_.get(), "GET %s", key)), freeReplyObject};
    if (!reply) return precog::Attempt::unanswered;
    value = reply->str != nullptr ? std::string{reply->str, reply->len} : "(nil)";
    return reply->type == REDIS_REPLY_ERROR ? precog::attempt_of_error(value)
                                            : precog::Attempt::answered;
  }

 private:
  std::string host_;
  int port_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_{nullptr, redisFree};
};

std::string guarded_get(precog::ShardGate& shard, Redis& redis, const char* key) {
  const auto deadline = std::chrono::steady_clock::now() + 250ms;
  const precog::Permit permit = shard.admit({.has_fallback = true}, deadline);
  if (!permit) return std::format("fallback ({})", name(permit.reason));

  std::string value;
  const precog::Attempt attempt = redis.get(key, value);
  shard.report(permit, attempt);
  return attempt == precog::Attempt::answered ? "redis: " + value : "fallback (no answer)";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument{"usage: example-gate REDIS_HOST REDIS_PORT AGENT"};
  const std::string address = std::format("{}:{}", argv[1], argv[2]);
  const auto alert = [](const precog::BreakerEvent& event) {
    std::cerr << event.shard << (event.tripped ? ": breaker tripped\n" : ": breaker recovered\n");
  };
  precog::Gate gate{{address}, {.agents = {argv[3]}, .on_breaker = alert}};
  precog::ShardGate& shard = gate.shard(address);
  Redis redis{argv[1], std::stoi(argv[2])};

  while (std::cout << guarded_get(shard, redis, "greeting") << '\n' << std::flush) {
    std::this_thread::sleep_for(100ms);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
