// A writer process for the mirroring tests. It rewrites keys that all writers share and keys of its
// own, and prints a line before each write to its own and another once that is acknowledged.
#include <precog/postgres_store.h>
#include <precog/store.h>

#include <iostream>

int main(int /*argc*/, char** argv) try {
  const std::string writer = argv[3];
  const precog::PostgresOptions postgres{.address = argv[2]};
  precog::Store store{{
      .shards = {{argv[1]}},
      .deadline = std::chrono::seconds{20},
      .attempt_timeout = std::chrono::milliseconds{20},
      .mirror = {.store = std::make_shared<precog::PostgresStore>(postgres), .prefixes = {"m:"}},
      .gate = {.agents = {}},
  }};
  const auto write = [&](const std::string& key, const std::string& value) {
    return (value == "-" ? store.del(key) : store.set(key, value)).answered();
  };
  for (int turn = 0;; ++turn) {
    const std::string value = turn % 3 == 0 ? "-" : writer + '.' + std::to_string(turn);
    write("m:shared" + std::to_string(turn % 4), value);
    const std::string key = "m:" + writer + std::to_string(turn % 10);
    std::cout << "trying " << key << ' ' << value << '\n' << std::flush;
    if (write(key, value)) std::cout << "done " << key << ' ' << value << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
