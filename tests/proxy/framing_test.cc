#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <format>
#include <random>
#include <ranges>

#include "proxy/forwarding/byte_queue.h"
#include "proxy/forwarding/login.h"
#include "proxy/forwarding/reply_framer.h"
#include "proxy/forwarding/request_reader.h"
#include "redis/resp.h"
#include "tests/fuzz/mutate.h"

namespace precog::proxy {
namespace {

using Generator = std::mt19937_64;

// Runs `property` many times for each of rapidcheck's seeds.
void for_random_input(const std::function<void(Generator&)>& property) {
  const auto repeat = [&] {
    Generator random{*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()))};
    for (int i = 0; i < 100; ++i) property(random);
  };
  CHECK(rc::check(repeat));
}

std::string random_word(Generator& random) {
  static const std::array<std::string, 9> words{
      "", "\r\n", "*1\r\n$4\r\nPING\r\n", "HELLO", "3", "AUTH", "client", "setname", "SELECT"};
  return random() % 3 == 0 ? std::string(random() % 40, 'x') : words.at(random() % words.size());
}

std::string random_request(Generator& random) {
  std::vector<std::string> words(1 + random() % 5);
  std::ranges::generate(words, [&] { return random_word(random); });
  std::string request;
  append_command(request, std::vector<std::string_view>{words.begin(), words.end()});
  return request;
}

std::string random_reply(Generator& random, int depth = 0) {
  const std::string word = random_word(random);
  const auto aggregate = [&](char type, std::size_t values_for_each) {
    const std::size_t count = random() % 4;
    std::string reply = std::format("{}{}\r\n", type, count);
    for (std::size_t i = 0; i < count * values_for_each; ++i)
      reply += random_reply(random, depth + 1);
    return reply;
  };
  switch (random() % (depth < 3 ? 8 : 3)) {
    case 0: return std::format("{}{}\r\n{}\r\n", "$=!"[random() % 3], word.size(), word);
    case 1: return std::format("{}-12\r\n", "+-:,("[random() % 5]);
    case 2: return std::array{"_\r\n", "$-1\r\n", "*-1\r\n", "#t\r\n"}.at(random() % 4);
    case 3: return aggregate('%', 2);
    case 4: {
      const std::string attributes = aggregate('|', 2);
      return attributes + random_reply(random, depth + 1);
    }
    default: return aggregate("*~>"[random() % 3], 1);
  }
}

struct Reading {
  std::vector<std::string> requests;
  bool ends_irregular = false;
  bool operator==(const Reading&) const = default;
};

// Gives a reader the input in pieces of up to `longest_piece` bytes.
Reading read_requests(std::string_view input, std::size_t longest_piece, Generator& random) {
  Reading reading;
  RequestReader reader;
  std::string arrived;
  while (!input.empty()) {
    const auto piece = input.substr(0, 1 + random() % longest_piece);
    arrived += piece;
    input.remove_prefix(piece.size());
    while (!arrived.empty()) {
      const auto request = reader.peek(arrived, false);
      if (!request) break;
      reading.ends_irregular = request->form == Request::Form::irregular;
      if (reading.ends_irregular || request->form == Request::Form::start) return reading;
      predict_change({}, request->command.kind, request->bytes);
      reading.requests.emplace_back(request->bytes);
      reader.pop(*request);
      arrived.erase(0, request->input_size);
    }
  }
  return reading;
}

TEST_CASE("requests are found however their bytes are split") {
  for_random_input([](Generator& random) {
    const std::vector sent{random_request(random), random_request(random), random_request(random)};
    RC_ASSERT(read_requests(sent[0] + sent[1] + sent[2], 9, random).requests == sent);
  });
}

TEST_CASE("what is forwarded of damaged requests has only one reading") {
  int irregular = 0;
  std::size_t forwarded = 0;
  for_random_input([&](Generator& random) {
    const std::string input = damaged(random_request(random) + random_request(random), random);
    const Reading reading = read_requests(input, 5, random);
    RC_ASSERT(reading == read_requests(input, SIZE_MAX, random));
    irregular += reading.ends_irregular ? 1 : 0;
    forwarded += reading.requests.size();
    for (const std::string& request : reading.requests) {
      // hiredis must see one array in it, which is written again in the very same bytes.
      ReplyReader other_reader{1 << 20};
      other_reader.feed(request);
      const Reply array = other_reader.next().value();
      const auto words = array.elements | std::views::transform(&Reply::text) |
                         std::ranges::to<std::vector<std::string_view>>();
      std::string written;
      append_command(written, words);
      RC_ASSERT(written == request);
    }
  });
  CHECK(irregular > 100);
  CHECK(forwarded > 100);
}

TEST_CASE("replies of every type are found however their bytes are split") {
  for_random_input([](Generator& random) {
    const std::string reply = random_reply(random);
    const std::string input = reply + random_reply(random);
    ReplyFramer framer;
    std::size_t size = 0;
    while (size == 0 || framer.in_reply()) {
      size += framer.scan(std::string_view{input}.substr(size, 1 + random() % 20));
      RC_ASSERT(!framer.failed());
    }
    RC_ASSERT(size == reply.size());
  });
}

TEST_CASE("damaged replies are framed or found to be damaged") {
  int failures = 0;
  for_random_input([&](Generator& random) {
    const std::string input = damaged(random_reply(random) + random_reply(random), random);
    ReplyFramer framer;
    for (std::string_view rest = input; !rest.empty() && !framer.failed();) {
      const std::size_t size = framer.scan(rest);
      RC_ASSERT(size > 0U && size <= rest.size());
      rest.remove_prefix(size);
    }
    failures += framer.failed() ? 1 : 0;
  });
  CHECK(failures > 100);
}

TEST_CASE("a byte queue behaves as one string") {
  Generator random{1};  // NOLINT(cert-msc*, bugprone-random-generator-seed)
  ByteQueue queue;
  std::string expected;
  for (int step = 0; step < 2000; ++step) {
    const std::string bytes(random() % (1U << (random() % 18)), static_cast<char>(step));
    switch (random() % 5) {
      case 0: queue.append(bytes), expected += bytes; break;
      case 1: queue.prepend(bytes), expected.insert(0, bytes); break;
      case 2: queue.extend_front(); break;
      default: {
        const std::size_t count = std::min(bytes.size(), expected.size());
        REQUIRE((queue.take(count) == expected.substr(0, count)));
        expected.erase(0, count);
      }
    }
    REQUIRE(ByteQueue::thread_total() == expected.size());
  }
}

}  // namespace
}  // namespace precog::proxy
