#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "common/clock.h"
#include "tools/lab/redis_server.h"
#include "tools/lab/reserved_port.h"

namespace precog {
namespace {

using Kind = ConnectionError::Kind;

BlockingConnection connect(const std::string& url) {
  return {{.address = parse_redis_address(url)}, clock_now() + 20s};
}

std::optional<Kind> failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const ConnectionError& error) {
    return error.kind();
  }
  return std::nullopt;
}

std::optional<Kind> failure_of_reading(const std::string& bytes) {
  return failure_of([&] {
    ReplyReader reader{1000};
    reader.feed(bytes);
    reader.next();
  });
}

}  // namespace

TEST_CASE("a command comes back whole however its bytes are split") {
  CHECK(rc::check([] {
    const auto words = *rc::gen::nonEmpty<std::vector<std::string>>();
    std::string bytes;
    append_command(bytes, std::vector<std::string_view>{words.begin(), words.end()});
    const auto cut = *rc::gen::inRange<std::size_t>(0, bytes.size());
    ReplyReader reader{bytes.size()};
    reader.feed(bytes.substr(0, cut));
    RC_ASSERT(!reader.next().has_value());
    reader.feed(bytes.substr(cut));
    const Reply reply = reader.next().value();
    std::vector<std::string> read(reply.elements.size());
    std::ranges::transform(reply.elements, read.begin(), &Reply::text);
    RC_ASSERT(read == words);
  }));
}

TEST_CASE("a long reply is finished by its last byte") {
  const std::string text(10'000, 'x');
  for (const std::string& bytes : {"+" + text + "\r\n", "$10000\r\n" + text + "\r\n"}) {
    ReplyReader reader{bytes.size()};
    std::optional<Reply> reply;
    for (const char& byte : bytes) {
      reader.feed({&byte, 1});
      reply = reader.next();
    }
    CHECK((reply.value().text == text));
  }
}

TEST_CASE("replies past the limits of size and nesting are refused") {
  std::string nested;
  for (int depth = 0; depth < 8; ++depth) nested += "*1\r\n";
  CHECK_FALSE(failure_of_reading(nested + ":1\r\n"));
  CHECK(failure_of_reading(nested + "*1\r\n:1\r\n") == Kind::protocol);
  CHECK(failure_of_reading("$2000000000\r\n" + std::string(1001, 'x')) == Kind::protocol);
  CHECK(failure_of_reading("+" + std::string(1001, 'x')) == Kind::protocol);
  std::string wide = "*1024\r\n";
  for (int element = 0; element < 1024; ++element) wide += "+\r\n";
  CHECK(failure_of_reading(wide) == Kind::protocol);
  CHECK(failure_of_reading("HTTP/1.1 400 Bad Request\r\n") == Kind::protocol);
}

TEST_CASE("callers share a lookup that hangs, and look again once it has ended") {
  std::promise<void> release;
  std::atomic<int> lookups = 0;
  const Lookup hung = [&lookups, released = release.get_future().share()](const Endpoint&) {
    ++lookups;
    released.wait();
    return std::vector<SocketAddress>(1);
  };
  const std::array waiting{share_lookup({"a", 1}, hung), share_lookup({"a", 1}, hung),
                           share_lookup({"b", 1}, hung)};
  release.set_value();
  for (const Resolution& resolution : waiting) CHECK(resolution.get().size() == 1);
  CHECK(lookups == 2);
  share_lookup({"a", 1}, hung).wait();
  CHECK(lookups == 3);
}

TEST_CASE("a connection logs in and selects its database") {
  const lab::RedisServer redis{{"--requirepass", "a+b/c"}};
  const std::string value(3 << 20, 'v');
  auto connection = connect("redis://:a+b/c@" + redis.address() + "/2");
  CHECK(connection.call({"SET", "key", value}).text == "OK");
  CHECK((connection.call({"GET", "key"}).text == value));
  CHECK(redis.call({"GET", "key"}).type == Reply::Type::nil);
}

TEST_CASE("each way of being rejected has its own kind of error") {
  const lab::RedisServer redis{{"--requirepass", "right"}};
  CHECK(failure_of([&] { connect("redis://:wrong@" + redis.address()); }) == Kind::auth);
  CHECK(failure_of([&] { connect(redis.address()).call({"PING"}); }) == Kind::auth);
  CHECK(failure_of([&] { connect(":right@" + redis.address() + "/99"); }) == Kind::protocol);
  CHECK(failure_of([] { connect(lab::ReservedPort{}.address()); }) == Kind::refused);

  auto holder = redis.connect();
  holder.call({"CONFIG", "SET", "maxclients", "1"});
  CHECK(failure_of([&] { connect(redis.address()).receive(clock_now() + 20s); }) == Kind::full);
}

}  // namespace precog
