#include "tools/bench/http_get.h"

#include <asio/connect.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>

namespace precog::bench {

std::size_t http_get(std::uint16_t port, const std::string& path) {
  asio::io_context context;
  asio::ip::tcp::socket socket{context};
  socket.connect({asio::ip::address_v4::loopback(), port});
  asio::write(socket, asio::buffer("GET " + path + " HTTP/1.1\r\n\r\n"));
  std::string reply;
  asio::error_code end;
  asio::read(socket, asio::dynamic_buffer(reply), end);
  if (!reply.starts_with("HTTP/1.1 200")) throw std::runtime_error{"no answer to " + path};
  return reply.size();
}

}  // namespace precog::bench
