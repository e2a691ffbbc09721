#include "proxy/forwarding/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace precog::proxy {
namespace {

constexpr std::size_t tls_record_size = 16 * 1024UL;

// A peer whose host has vanished is noticed within a minute. Unix sockets ignore these options.
void set_tcp_options(int socket) {
  for (const auto [level, name, value] : std::initializer_list<std::array<int, 3>>{
           {IPPROTO_TCP, TCP_NODELAY, 1},
           {IPPROTO_TCP, TCP_USER_TIMEOUT,
            0},  // Undoes the acceptor's, which would end a slow reader.
           {SOL_SOCKET, SO_KEEPALIVE, 1},
           {IPPROTO_TCP, TCP_KEEPIDLE, 30},
           {IPPROTO_TCP, TCP_KEEPINTVL, 10},
           {IPPROTO_TCP, TCP_KEEPCNT, 3},
       }) {
    setsockopt(socket, level, name, &value, sizeof value);
  }
}

}  // namespace

Socket::Socket(EventLoop& loop, Descriptor socket, std::unique_ptr<TlsSession> tls)
    : EventHandler{loop}, socket_{std::move(socket)}, tls_{std::move(tls)} {
  set_tcp_options(fd());
  input_ended_ = !loop.add(fd(), *this);
  if (input_ended_) schedule();
}

std::string_view Socket::read(std::size_t most) {
  if (!readable_ || input_ended_) return {};
  const auto buffer = loop().read_buffer().first(std::min(most, loop().read_buffer().size()));
  if (tls_) return read_tls(buffer);
  const ssize_t size = recv(fd(), buffer.data(), buffer.size(), 0);
  if (size > 0) {
    // A short read has emptied the socket, which spares the read that would only say so.
    readable_ = std::cmp_equal(size, buffer.size()) || peer_closed_;
    return {buffer.data(), static_cast<std::size_t>(size)};
  }
  readable_ = false;
  input_ended_ = size == 0 || errno != EAGAIN;
  return {};
}

std::string_view Socket::read_tls(std::span<char> buffer) {
  std::size_t size = 0;
  try {
    while (readable_ && size < buffer.size()) {
      const std::size_t count = tls_->read(buffer.subspan(size));
      readable_ = count > 0;
      size += count;
    }
  } catch (const ConnectionError& error) {
    end_tls(error);
  }
  send_tls_output();
  return {buffer.data(), size};
}

bool Socket::finish_handshake() {
  if (!tls_) return true;
  bool finished = false;
  try {
    finished = tls_->handshake();
  } catch (const ConnectionError& error) {
    end_tls(error);
  }
  send_tls_output();
  return finished;
}

void Socket::end_tls(const ConnectionError& error) {
  tls_error_ = std::make_unique<ConnectionError>(error);
  input_ended_ = true;
  readable_ = false;
}

void Socket::write(std::string_view bytes) {
  if (output_ended_) return;
  if (!tls_) return write_plain(bytes);
  try {
    // In pieces, because OpenSSL keeps the memory of the longest.
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, 2 * tls_record_size);
      tls_->encrypt(piece);
      send_tls_output();
      bytes.remove_prefix(piece.size());
    }
  } catch (const ConnectionError& error) {
    end_tls(error);
    schedule();
  }
}

void Socket::send_tls_output() {
  thread_local std::string encrypted;
  encrypted.clear();
  tls_->take_output(encrypted);
  write_plain(encrypted);
}

void Socket::write_plain(std::string_view bytes) {
  if (bytes.empty()) return;
  if (output_.empty()) {
    bytes.remove_prefix(send_now(bytes));
    if (bytes.empty()) return;
    await_writable();
  }
  output_.append(bytes);
}

bool Socket::flush() {
  if (output_.empty() || !writable_) return false;
  const std::size_t before = output_.size();
  while (!output_.empty() && writable_) {
    const std::string_view chunk = output_.front();
    const std::size_t sent = send_now(chunk);
    writable_ = sent == chunk.size();
    output_.discard(sent);
  }
  if (output_.empty()) loop().watch_output(fd(), *this, false);
  return output_.size() < before;
}

std::size_t Socket::send_now(std::string_view bytes) {
  if (output_ended_) return bytes.size();
  const ssize_t sent = send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent >= 0) return sent;
  output_ended_ = errno != EAGAIN;
  return output_ended_ ? bytes.size() : 0;
}

void Socket::await_writable() {
  writable_ = false;
  loop().watch_output(fd(), *this, true);
}

void Socket::shut_output() {
  if (std::exchange(output_ended_, true)) return;
  shutdown(fd(), SHUT_WR);
}

void Socket::close_socket() {
  input_ended_ = output_ended_ = true;
  readable_ = false;
  output_.clear();
  tls_.reset();
  socket_ = Descriptor{};
}

}  // namespace precog::proxy
