#include "net/address.h"

#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include <format>

namespace precog {

TEST_CASE("addresses as people write them name the same shard") {
  const auto [text, name] = GENERATE(table<std::string, std::string>({
      {"redis://Cache.Example:7001", "cache.example:7001"},
      {"REDIS://cache/3", "cache:6379"},
      {"redis://cache:7001/", "cache:7001"},
      {"valkey://cache:7001?socket_timeout=5", "cache:7001"},
      {"tcp://10.0.0.1:7001", "10.0.0.1:7001"},
      {" redis_1:7001\r\n", "redis_1:7001"},
      {"redis:7001", "redis:7001"},
      {"redis://[0:0::1]:7001/2", "[::1]:7001"},
      {"::1:7001", "[::1]:7001"},
      {"::1", "[::1]:6379"},
      {"unix:///run/redis@a.sock", "unix:/run/redis@a.sock"},
      {"unix://:secret@/run/redis.sock?db=2", "unix:/run/redis.sock"},
      {"/run/redis.sock", "unix:/run/redis.sock"},
  }));
  CAPTURE(text);
  CHECK(parse_redis_address(text).endpoint.name() == name);
  CHECK(parse_redis_address(name).endpoint.name() == name);
}

TEST_CASE("a password is decoded once and keeps its punctuation") {
  const auto [written, meant] = GENERATE(table<std::string, std::string>({
      {"a+b/c#d=e", "a+b/c#d=e"},
      {"p@ss:w?rd", "p@ss:w?rd"},
      {"100%", "100%"},
      {"%2541%2F", "%41/"},
  }));
  const auto address = parse_redis_address("rediss://app:" + written + "@cache:7001/4\n");
  CHECK(address.user == "app");
  CHECK(address.password == meant);
  CHECK(address.database == 4);
  CHECK(address.tls);
  CHECK(parse_redis_address("unix://:" + written + "@/run/r.sock?db=2").password == meant);
}

TEST_CASE("any escaped password survives") {
  CHECK(rc::check([](const std::string& password) {
    std::string escaped;
    for (const unsigned char byte : password) escaped += std::format("%{:02X}", byte);
    RC_ASSERT(parse_redis_address("redis://:" + escaped + "@cache").password == password);
  }));
}

TEST_CASE("a malformed address is refused without being repeated") {
  const std::string text =
      GENERATE("", "redis://", "http://:hunter2@cache", "redis://app:hunter2", "redis://:hunter2@",
               "redis://:hunter2@cache:70000", "redis://cache/hunter2", "redis://[hunter2]:1",
               "unix://hunter2.sock", "hunter2 cache", "6379", "cache:");
  CAPTURE(text);
  CHECK_THROWS_AS(parse_redis_address(text), std::invalid_argument);
  CHECK_THROWS_WITH(parse_redis_address(text), !Catch::Contains("hunter2"));
}

TEST_CASE("an agent's address may leave out the host or the port") {
  CHECK(parse_agent_address("7000").name() == "127.0.0.1:7000");
  CHECK(parse_agent_address(":7000").name() == "127.0.0.1:7000");
  CHECK(parse_agent_address("relay").name() == "relay:6479");
  CHECK(parse_agent_address("unix:/run/precog.sock").is_local());
  CHECK_FALSE(parse_agent_address("0.0.0.0:7000").is_local());
  CHECK_FALSE(parse_agent_address("127.example:7000").is_local());
}

}  // namespace precog
