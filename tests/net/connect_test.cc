#include "net/connect.h"

#include <catch2/catch.hpp>
#include <cerrno>

namespace precog {

TEST_CASE("addresses are tried in turn, for as long as another may work") {
  const std::vector<SocketAddress> peers(3);
  std::vector<bool> attempts;  // Whether each was the last.
  const auto try_with = [&](std::vector<int> errors) {
    try_each_address(peers, [&](const SocketAddress& /*peer*/, bool is_last) {
      const int error = errors.at(attempts.size());
      attempts.push_back(is_last);
      if (error != 0) throw socket_error(error);
    });
  };
  SECTION("the second works") {
    try_with({ETIMEDOUT, 0});
    CHECK(attempts == std::vector{false, false});
  }
  SECTION("none works") {
    CHECK_THROWS_AS(try_with({ECONNREFUSED, ENOENT, ECONNREFUSED}), ConnectionError);
    CHECK(attempts == std::vector{false, false, true});
  }
  SECTION("an error of another kind ends the search") {
    CHECK_THROWS_AS(try_with({ECONNRESET}), ConnectionError);
    CHECK(attempts.size() == 1);
  }
}

}  // namespace precog
