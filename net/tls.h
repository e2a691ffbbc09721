#pragma once

#include <openssl/types.h>
#include <precog/tls_files.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace precog {

// The reason for OpenSSL's last failure on this thread, which is then forgotten.
std::string take_tls_error();

// For reading keys. Without it, OpenSSL would ask the terminal.
int no_passphrase(char* buffer, int size, int writing, void* data);

// Trust and identity, shared by many sessions and threads. Each new session reloads files that
// have been replaced. While they are unusable, as during a renewal, the old ones stay in use.
class TlsContext {
 public:
  // A server that is given an authority requires a certificate from it of each client.
  enum class Side : std::uint8_t { client, server };

  // Throws std::invalid_argument, naming the file that it cannot use.
  explicit TlsContext(const TlsFiles& files, Side side = Side::client);

 private:
  friend class TlsSession;
  class Impl;
  std::shared_ptr<Impl> impl_;
};

// TLS on a non-blocking socket. It reads the socket but leaves sending to its
// owner, because OpenSSL's own writes would raise SIGPIPE in the application.
// Throws ConnectionError.
class TlsSession {
 public:
  // As the client of `host`.
  TlsSession(const TlsContext& context, int socket, const std::string& host);
  // As a server.
  TlsSession(const TlsContext& context, int socket);

  bool handshake();  // Whether it is complete.
  void encrypt(std::string_view plain);
  std::size_t read(std::span<char> buffer);  // 0 when nothing has arrived.
  void take_output(std::string& wire);

 private:
  void throw_unless_waiting(int result) const;

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
};

}  // namespace precog
