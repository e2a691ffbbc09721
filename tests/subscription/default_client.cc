#include <precog/gate.h>

#include <chrono>
#include <string>

// A client that is given no agent's address. It exits with 0 if an agent speaks of the shard in its
// first argument within the seconds in its second.
int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const precog::Gate gate{{argv[1]}};
  const precog::Gate another{{argv[1]}};
  return gate.wait_for_agent(std::chrono::seconds{std::stoi(argv[2])}) ? 0 : 1;
}
