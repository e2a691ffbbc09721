#pragma once

#include <string>

#include "agent/credentials.h"
#include "transport/connection.h"

namespace precog::agent {

// A server to watch, and how to log in to it.
struct Target {
  ConnectionSettings settings;
  std::string password_file;

  // After a rejection, so that a password can be rotated.
  void reload_password();
};

// Completes addresses with the credentials. Throws std::invalid_argument for a bad file.
class TargetMaker {
 public:
  explicit TargetMaker(Credentials credentials);
  Target operator()(RedisAddress address);

 private:
  Credentials credentials_;
  std::optional<TlsContext> tls_;
};

// Without the newline that secrets often end in. Throws std::invalid_argument.
std::string read_password_file(const std::string& path);
std::string without_newline(std::string secret);

}  // namespace precog::agent
