#pragma once

#include <precog/tls_files.h>

#include <string>

namespace precog {

// How to log in to the servers whose addresses do not say.
struct Credentials {
  std::string user;
  std::string password;
  std::string password_file;
  TlsFiles tls;
  bool operator==(const Credentials&) const = default;
};

}  // namespace precog
