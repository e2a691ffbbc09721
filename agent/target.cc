#include "agent/target.h"

#include <sys/stat.h>

#include "agent/files.h"

namespace precog::agent {

// Far above any INFO or slow log, and small enough that a hostile server takes little memory.
constexpr std::size_t reply_limit = 1 << 20;

TargetMaker::TargetMaker(Credentials credentials) : credentials_{std::move(credentials)} {
  credentials_.password = credentials_.password_file.empty()
                              ? without_newline(credentials_.password)
                              : read_password_file(credentials_.password_file);
}

Target TargetMaker::operator()(RedisAddress address) {
  std::string password_file;
  if (address.user.empty()) address.user = credentials_.user;
  if (address.password.empty()) {
    address.password = credentials_.password;
    password_file = credentials_.password_file;
  }
  if (address.tls && !tls_) tls_.emplace(credentials_.tls);
  return {{.address = std::move(address), .tls = tls_, .reply_limit = reply_limit}, password_file};
}

void Target::reload_password() {
  // A pipe would block.
  struct stat file{};
  if (stat(password_file.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return;
  if (const auto text = read_file(password_file))
    settings.address.password = without_newline(*text);
}

std::string read_password_file(const std::string& path) {
  const auto text = read_file(path);
  // Without the path, in case a password was given in its place.
  if (!text) throw std::invalid_argument{"cannot read the password file"};
  return without_newline(*text);
}

std::string without_newline(std::string secret) {
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  return secret;
}

}  // namespace precog::agent
