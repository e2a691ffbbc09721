#pragma once

#include <string>

#include "agent/credentials.h"
#include "transport/connection.h"

namespace precog::agent {

// A server to watch, and how to log in to it.
struct Target {
  ConnectionSettings settings;
  std::string password_file;

  // After a rejection, so that a password can be rotated. Returns whether it has changed.
  bool reload_password();
};

// Completes addresses with the credentials, whose files it reads once for all of them. Throws
// std::invalid_argument for a bad file.
class TargetMaker {
 public:
  explicit TargetMaker(Credentials credentials);
  Target operator()(RedisAddress address);
  const Credentials& credentials() const { return credentials_; }

 private:
  Credentials credentials_;
  std::optional<TlsContext> tls_;
};

}  // namespace precog::agent
