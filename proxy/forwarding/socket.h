#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "net/connection_error.h"
#include "net/tls.h"
#include "proxy/forwarding/byte_queue.h"
#include "proxy/forwarding/event_loop.h"

namespace precog::proxy {

// A non-blocking stream socket, with or without TLS. No call fails: once the peer is gone, output
// is discarded and input has ended.
class Socket : public EventHandler {
 public:
  // Sends what the kernel takes now, and queues the rest.
  void write(std::string_view bytes);
  std::size_t unsent() const { return output_.size(); }

 protected:
  // `tls` is null for a plain connection.
  Socket(EventLoop& loop, Descriptor socket, std::unique_ptr<TlsSession> tls);

  // Reads at most about `most` bytes. They stay valid until any socket of this loop reads again.
  std::string_view read(std::size_t most = SIZE_MAX);
  // Sends queued output, if the socket has become writable. Returns whether any was sent.
  bool flush();
  // Calls on_ready() when the socket is writable, as it is once it has connected.
  void await_writable();
  // Advances the TLS handshake, if there is one. Returns whether write() may be called.
  bool finish_handshake();
  // Tells the peer that nothing follows. Call it only when nothing is unsent.
  void shut_output();
  void close_socket();

  int fd() const { return socket_.get(); }
  bool input_ended() const { return input_ended_; }
  // What ended the input, if TLS did.
  const ConnectionError* tls_error() const { return tls_error_.get(); }

 private:
  std::string_view read_tls(std::span<char> buffer);
  void end_tls(const ConnectionError& error);
  void send_tls_output();
  void write_plain(std::string_view bytes);
  std::size_t send_now(std::string_view bytes);

  bool input_ended_ = false;
  bool output_ended_ = false;
  Descriptor socket_;
  ByteQueue output_;
  std::unique_ptr<TlsSession> tls_;
  std::unique_ptr<ConnectionError> tls_error_;
};

}  // namespace precog::proxy
