#include "agent/http/server.h"

#include <httplib.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <format>
#include <list>

#include "common/time.h"

namespace precog::agent {
namespace {

using asio::ip::tcp;

constexpr std::size_t longest_request = 16 << 10;
constexpr std::size_t most_connections = 64;
constexpr auto request_timeout = 5s;
constexpr auto response_timeout = 20s;
// Accepting fails for as long as the process has no descriptor to spare.
constexpr auto accept_retry = 100ms;

constexpr std::string_view too_large =
    "HTTP/1.1 431 Request Header Fields Too Large\r\n"
    "Connection: close\r\nContent-Length: 0\r\n\r\n";

const char* const content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

struct ResponseBytes {
  std::string head;
  std::shared_ptr<const std::string> body;
};

// cpp-httplib reads the request and writes the head of the reply, in memory. Its own sockets would
// give each slow client a thread, bound no header's size, and fail on descriptors past 1,023.
class HttpCodec : httplib::Server {
 public:
  explicit HttpCodec(HttpServer::Handler handler) : handler_{std::move(handler)} {
    set_default_headers({{"Content-Security-Policy", content_policy},
                         {"X-Content-Type-Options", "nosniff"},
                         {"Referrer-Policy", "no-referrer"},
                         {"Cache-Control", "no-store"}});
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      route(request, response);
      return HandlerResponse::Handled;
    });
  }

  ResponseBytes reply_to(std::string_view request) {
    httplib::detail::BufferStream stream;
    stream.write(request.data(), request.size());
    bool closed = false;
    process_request(stream, true, closed, [this](httplib::Request& parsed) {
      // The body is sent from here, so that many scrapers can share one copy of it.
      method_ = std::exchange(parsed.method, "HEAD");
      parsed.ranges.clear();
    });
    return {stream.get_buffer().substr(request.size()), std::exchange(body_, nullptr)};
  }

 private:
  void route(const httplib::Request& request, httplib::Response& response) {
    if (method_ != "GET" && method_ != "HEAD") {
      response.status = 405;
      response.set_header("Allow", "GET, HEAD");
      return;
    }
    const auto answer = handler_(request.path, request.params);
    response.status = answer.status;
    response.set_content_provider(answer.body->size(), answer.type,
                                  [](auto&&...) { return false; });
    if (method_ == "GET") body_ = answer.body;
  }

  HttpServer::Handler handler_;
  std::string method_;
  std::shared_ptr<const std::string> body_;
};

class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  explicit HttpConnection(tcp::socket socket)
      : socket_{std::move(socket)}, timer_{socket_.get_executor()} {}

  void start(HttpCodec& codec) {
    set_timeout(request_timeout);
    asio::async_read_until(
        socket_, asio::dynamic_buffer(request_, longest_request), "\r\n\r\n",
        [self = shared_from_this(), &codec](asio::error_code error, std::size_t size) {
          if (error == asio::error::not_found) self->send({std::string{too_large}});
          if (!error) self->send(codec.reply_to({self->request_.data(), size}));
        });
  }

  void close() {
    asio::error_code ignored;
    socket_.close(ignored);
  }

 private:
  void set_timeout(std::chrono::seconds time) {
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this()](asio::error_code error) {
      if (const auto self = weak.lock(); self && !error) self->close();
    });
  }

  void send(ResponseBytes reply) {
    reply_ = std::move(reply);
    set_timeout(response_timeout);
    const std::array parts{asio::buffer(std::as_const(reply_.head)),
                           reply_.body ? asio::buffer(*reply_.body) : asio::const_buffer{}};
    asio::async_write(socket_, parts, [self = shared_from_this()](asio::error_code error, auto) {
      self->reply_ = {};
      if (!error) self->linger();
    });
  }

  // Closing with a request's remainder unread would reset the connection, and lose the reply.
  void linger() {
    asio::error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    asio::async_read(socket_, asio::dynamic_buffer(request_, 4 * longest_request),
                     [self = shared_from_this()](asio::error_code, std::size_t) {});
  }

  tcp::socket socket_;
  asio::steady_timer timer_;
  std::string request_;
  ResponseBytes reply_;
};

tcp::acceptor listen_on(asio::io_context& context, const Endpoint& address) {
  try {
    const auto found = tcp::resolver{context}.resolve(address.host, std::to_string(address.port),
                                                      tcp::resolver::passive);
    // "localhost" is 127.0.0.1 to most scrapers and probes.
    const auto v4 = std::find_if(found.begin(), found.end(), [](const auto& each) {
      return each.endpoint().address().is_v4();
    });
    // This sets SO_REUSEADDR but not SO_REUSEPORT, so a second agent cannot share the port.
    return {context, (v4 == found.end() ? found.begin() : v4)->endpoint()};
  } catch (const std::system_error& error) {
    throw std::runtime_error{
        std::format("--http: cannot listen on {}: {}", address.name(), error.code().message())};
  }
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(asio::io_context& context, const Endpoint& address, Handler handler)
      : codec_{std::move(handler)}, acceptor_{listen_on(context, address)}, retry_{context} {
    accept();
  }

 private:
  void accept() {
    acceptor_.async_accept([this](asio::error_code error, tcp::socket socket) {
      if (!error) {
        admit(std::move(socket));
        return accept();
      }
      retry_.expires_after(accept_retry);
      retry_.async_wait([this](asio::error_code) { accept(); });
    });
  }

  // At the limit the oldest connection is closed, so that idle ones cannot lock a liveness probe
  // out.
  void admit(tcp::socket socket) {
    connections_.remove_if([](const auto& connection) { return connection.expired(); });
    if (connections_.size() == most_connections) {
      connections_.front().lock()->close();
      connections_.pop_front();
    }
    const auto connection = std::make_shared<HttpConnection>(std::move(socket));
    connections_.push_back(connection);
    connection->start(codec_);
  }

  HttpCodec codec_;
  tcp::acceptor acceptor_;
  asio::steady_timer retry_;
  std::list<std::weak_ptr<HttpConnection>> connections_;
};

HttpServer::HttpServer(asio::io_context& context, const Endpoint& address, Handler handler)
    : impl_{std::make_unique<Impl>(context, address, std::move(handler))} {}

HttpServer::~HttpServer() = default;

}  // namespace precog::agent
