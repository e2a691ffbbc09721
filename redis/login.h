#pragma once

#include <string>

#include "redis/connection.h"
#include "redis/credentials.h"

namespace precog {

// A server to watch, and how to log in to it.
struct Login {
  ConnectionSettings settings;
  std::string password_file;

  // After a rejection, so that a password can be rotated. Returns whether it has changed.
  bool reload_password();
};

// Completes addresses with the credentials, whose files it reads once for all of them. Throws
// std::invalid_argument for a bad file.
class LoginFactory {
 public:
  explicit LoginFactory(Credentials credentials);
  Login operator()(RedisAddress address);
  const Credentials& credentials() const { return credentials_; }

 private:
  Credentials credentials_;
  std::optional<TlsContext> tls_;
};

}  // namespace precog
