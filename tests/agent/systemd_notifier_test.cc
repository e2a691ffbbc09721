#include <catch2/catch.hpp>
#include <csignal>

#include "net/resolve.h"
#include "tools/lab/agent_process.h"
#include "tools/lab/reserved_port.h"
#include "tools/lab/scratch_directory.h"

namespace precog {

TEST_CASE("the agent notifies systemd that it is ready, alive and stopping") {
  const lab::ScratchDirectory folder;
  const std::string path = folder.path() / "notify";
  const SocketAddress address = resolve({.socket_path = path}).get().front();
  const Descriptor manager{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  REQUIRE(bind(manager.get(), address.get(), address.size) == 0);
  const timeval patience{.tv_sec = 30};
  setsockopt(manager.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const auto receive = [&] {
    std::string message(100, '\0');
    message.resize(std::max<ssize_t>(recv(manager.get(), message.data(), message.size(), 0), 0));
    return message;
  };

  const lab::ReservedPort redis;
  lab::AgentProcess agent{{"--redis", redis.address()},
                          {"NOTIFY_SOCKET=" + path, "WATCHDOG_USEC=60000"}};
  REQUIRE(receive() == "READY=1");
  for (int i = 0; i < 3; ++i) REQUIRE(receive() == "WATCHDOG=1");
  agent.process().signal(SIGTERM);
  std::string last = receive();
  while (last == "WATCHDOG=1") last = receive();
  CHECK(last == "STOPPING=1");
  CHECK(agent.process().wait(std::chrono::seconds{30}) == 0);
}

}  // namespace precog
