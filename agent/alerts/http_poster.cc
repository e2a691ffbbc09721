#include "agent/alerts/http_poster.h"

#include <httplib.h>
#include <poll.h>

#include <format>

#include "common/clock.h"
#include "common/descriptor.h"
#include "net/connect.h"
#include "net/connection_error.h"
#include "net/resolve.h"

namespace precog::agent {
namespace {

constexpr std::size_t longest_reply_head = 32 << 10;
// Short, because a name often has an IPv6 or IPv4 address that cannot be reached from here.
constexpr auto timeout_per_address = 3s;

[[noreturn]] void fail(const std::string& reason) { throw std::runtime_error{reason}; }

// One connection, with one deadline for all that it does. cpp-httplib's own sockets cannot be
// stopped while they resolve or connect, wait afresh for each byte, and fail on descriptors past
// 1,023.
class SocketStream final : public httplib::Stream {
 public:
  SocketStream(const Endpoint& endpoint, const std::optional<TlsContext>& tls, int stop)
      : stop_{stop} {
    connect(look_up(endpoint));
    if (!tls) return;
    tls_.emplace(*tls, socket_.get(), endpoint.host);
    while (!tls_->handshake()) {
      flush();
      await(POLLIN);
    }
  }

  ssize_t write(const char* data, std::size_t size) override {
    if (tls_) {
      tls_->encrypt({data, size});
    } else {
      unsent_.append(data, size);
    }
    return static_cast<ssize_t>(size);
  }

  ssize_t read(char* data, std::size_t size) override {
    flush();
    if (received_ > longest_reply_head) fail("the reply's headers are too long");
    for (;; await(POLLIN)) {
      const auto count = tls_ ? static_cast<ssize_t>(tls_->read({data, size}))
                              : recv(socket_.get(), data, size, 0);
      if (count > 0) {
        received_ += count;
        return count;
      }
      if (!tls_ && (count == 0 || errno != EAGAIN)) fail("the server closed the connection");
    }
  }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_.get(); }

 private:
  // Whether the socket became ready within `most`.
  bool await(short events, Duration most = HttpPoster::timeout) const {
    const auto left = deadline_ - clock_now();
    if (left <= 0s) fail("no answer in time");
    std::array watched{pollfd{stop_, POLLIN}, pollfd{socket_.get(), events}};
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::min(left, most));
    poll(watched.data(), watched.size(), static_cast<int>(wait.count()));
    if (watched[0].revents != 0) fail("stopped");
    return watched[1].revents != 0;
  }

  std::vector<SocketAddress> look_up(const Endpoint& endpoint) const {
    try {
      const Resolution resolution = resolve(endpoint);
      while (resolution.wait_for(0s) != std::future_status::ready) await(0, 10ms);
      return resolution.get();
    } catch (const ConnectionError&) {
      fail("cannot resolve the host's name");
    }
  }

  void connect(const std::vector<SocketAddress>& addresses) try {
    try_each_address(addresses, [&](const SocketAddress& peer, bool is_last) {
      auto started = start_connect(peer);
      if (!started) throw socket_error(started.error());
      socket_ = *std::move(started);
      const bool ended = await(POLLOUT, is_last ? HttpPoster::timeout : timeout_per_address);
      const int error = ended ? connect_result(socket_.get()) : ETIMEDOUT;
      // A proxy with no backend accepts and resets at once, which is as good as refusing.
      if (error != 0)
        throw ConnectionError{ConnectionError::Kind::refused, socket_error(error).what()};
    });
  } catch (const ConnectionError& error) {
    fail(std::format("cannot connect: {}", error.what()));
  }

  void flush() {
    if (tls_) tls_->take_output(unsent_);
    while (!unsent_.empty()) {
      await(POLLOUT);
      const ssize_t count = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
      if (count < 0 && errno != EAGAIN) fail("the server closed the connection");
      if (count > 0) unsent_.erase(0, count);
    }
  }

  const int stop_;
  const Instant deadline_ = clock_now() + HttpPoster::timeout;
  Descriptor socket_;
  std::optional<TlsSession> tls_;
  std::string unsent_;
  std::size_t received_ = 0;
};

struct HttpClient : httplib::ClientImpl {
  using ClientImpl::ClientImpl;
  using ClientImpl::process_request;
};

}  // namespace

HttpPoster::HttpPoster(HttpUrl url, int stop) : url_{std::move(url)}, stop_{stop} {
  if (url_.tls) tls_.emplace(TlsFiles{});
}

HttpPoster::Result HttpPoster::post(const std::string& json) const {
  HttpClient client{url_.endpoint.host, url_.endpoint.port};
  client.set_url_encode(false);
  if (!url_.user.empty() || !url_.password.empty()) {
    client.set_basic_auth(url_.user, url_.password);
  }
  httplib::Request request;
  request.method = "POST";
  request.path = url_.path + url_.query;
  request.headers = {
      {"Host", url_.authority}, {"Content-Type", "application/json"}, {"User-Agent", "precog"}};
  request.body = json;
  // Read only the status, because the body may be endless or may quote the URL.
  request.response_handler = [](const httplib::Response&) { return false; };

  httplib::Response response;
  try {
    SocketStream stream{url_.endpoint, tls_, stop_};
    auto error = httplib::Error::Success;
    client.process_request(stream, request, response, true, error);
  } catch (const std::exception& error) {
    if (response.status < 200) return std::unexpected{error.what()};
  }
  if (response.status < 200) return std::unexpected{"the reply is not HTTP"};
  if (response.status >= 300) {
    return std::unexpected{std::format("the reply's status is {}", response.status)};
  }
  return {};
}

}  // namespace precog::agent
