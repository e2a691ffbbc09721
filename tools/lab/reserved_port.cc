#include "tools/lab/reserved_port.h"

#include <netinet/in.h>

#include <system_error>

namespace precog::lab {

ReservedPort::ReservedPort() : socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
  sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof local;
  const int on = 1;
  if (bind(fd(), generic, size) != 0 || getsockname(fd(), generic, &size) != 0 ||
      setsockopt(fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot reserve a port"};
  }
  number_ = ntohs(local.sin_port);
}

}  // namespace precog::lab
