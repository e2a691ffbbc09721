#pragma once

#include <optional>
#include <string>

#include "redis/connection.h"
#include "redis/credentials.h"

namespace precog {

// Makes the settings for connecting to a server, from its address and the default credentials.
class LoginFactory {
 public:
  // Reads the password file, and throws std::invalid_argument if it is bad. On a reload, pass the
  // factory in use as `previous`: a pipe is then not read again, because that could block.
  explicit LoginFactory(Credentials credentials, const LoginFactory* previous = nullptr);

  // If the password comes from the file, the result reads that again whenever its server rejects
  // the login. Throws std::invalid_argument for a bad TLS file.
  ConnectionSettings operator()(RedisAddress address);
  const Credentials& credentials() const { return credentials_; }

 private:
  Credentials credentials_;
  std::optional<TlsContext> tls_;
};

}  // namespace precog
