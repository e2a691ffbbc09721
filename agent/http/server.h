#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "net/address.h"

namespace asio {
class io_context;
}

namespace precog::agent {

// Answers GET and HEAD, one request a connection, on the thread that runs `context`. A slow or
// silent client holds no thread, and is dropped when it times out or there are too many
// connections.
class HttpServer {
 public:
  using Query = std::multimap<std::string, std::string>;
  struct Response {
    int status = 200;
    const char* type = "text/plain; charset=utf-8";
    std::shared_ptr<const std::string> body;
  };
  using Handler = std::function<Response(const std::string& path, const Query& query)>;

  // Throws std::runtime_error if it cannot listen. Destroy it only once `context` has stopped.
  HttpServer(asio::io_context& context, const Endpoint& address, Handler handler);
  ~HttpServer();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace precog::agent
