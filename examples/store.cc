// Writes a key to Redis and PostgreSQL, and reads it ten times a second from whichever can answer.
#include <precog/postgres_store.h>
#include <precog/store.h>

#include <iostream>
#include <thread>

using namespace std::chrono_literals;

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument{"usage: example-store REDIS_URL POSTGRES_URL AGENT"};
  const precog::PostgresOptions postgres{.address = argv[2]};
  precog::Store store{{
      .shards = {{.primary = argv[1]}},
      .mirror = {.store = std::make_shared<precog::PostgresStore>(postgres), .prefixes = {"user:"}},
      .gate = {.agents = {argv[3]}},
  }};

  const precog::Result written = store.set("user:1", "Ada", {.deadline = 5s});
  if (!written.answered()) throw std::runtime_error{"the write failed: " + written.detail};

  while (std::cout) {
    const precog::Result result = store.get("user:1");
    std::cout << name(result.status) << " from " << name(result.source) << ": " << result.reply.text
              << '\n'
              << std::flush;
    std::this_thread::sleep_for(100ms);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
